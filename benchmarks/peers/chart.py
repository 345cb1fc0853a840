"""Recall against latency as an SVG. It brings its own background, so it reads on any page."""

import math
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 760, 440
LEFT, RIGHT, TOP, BOTTOM = 64, 724, 76, 380
STYLE = """\
text{font:13px system-ui,sans-serif;fill:#1f2328}.title{font-size:16px;font-weight:600}.faint{fill:#59636e}
.page{fill:#fff}line{stroke:#e1e5ea}circle{fill:#6e7781}circle.ours,text.ours{fill:#0860ca;font-weight:600}
@media(prefers-color-scheme:dark){text{fill:#e6edf3}.faint{fill:#9ba5b0}.page{fill:#0d1117}
line{stroke:#2a313c}circle{fill:#9ba5b0}circle.ours,text.ours{fill:#58a6ff}}"""
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Point:
    label: str
    ms: float
    percent: float
    ours: bool


def chart(points: list[Point], subtitle: str) -> str:
    first = math.floor(math.log10(min(x.ms for x in points)))
    last = math.floor(math.log10(max(x.ms for x in points))) + 1
    lowest = max(0, 10 * math.floor((min(x.percent for x in points) - 5) / 10))

    def across(ms: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (math.log10(ms) - first) / (last - first), 1)

    def up(percent: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (percent - lowest) / (100 - lowest), 1)

    title = "Evidence recall@10 against recall latency"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" role="img">',
        f"<title>{title}</title><style>{STYLE}</style>",
        f'<rect class="page" width="{WIDTH}" height="{HEIGHT}" rx="8"/>',
        _text(24, 30, title, "title"),
        _text(24, 50, subtitle, "faint"),
        _text((LEFT + RIGHT) / 2, BOTTOM + 44, "median latency, log scale", "faint", "middle"),
    ]
    for power in range(first, last + 1):
        x, tick = across(10**power), f"{10**power:g} ms" if power < 3 else f"{10 ** (power - 3)} s"
        parts.append(f'<line x1="{x}" x2="{x}" y1="{TOP}" y2="{BOTTOM}"/>')
        parts.append(_text(x, BOTTOM + 20, tick, "faint", "middle"))
    for percent in range(lowest, 101, 10):
        y = up(percent)
        parts.append(f'<line x1="{LEFT}" x2="{RIGHT}" y1="{y}" y2="{y}"/>')
        parts.append(_text(LEFT - 8, y + 4, f"{percent}%", "faint", "end"))
    places = [(across(point.ms), up(point.percent)) for point in points]
    taken: list[Box] = [(x - 6, y - 6, x + 6, y + 6) for x, y in places]
    for point, (x, y) in zip(points, places, strict=True):
        style = "ours" if point.ours else "peer"
        box = _free_box(x, y, 7.8 * len(point.label), taken)
        taken.append(box)
        anchor, at = ("start", box[0]) if box[0] > x else ("end", box[2]) if box[2] < x else ("middle", x)
        if anchor != "middle":
            parts.append(f'<path d="M{x} {y}L{at:.1f} {box[1] + 8:.1f}" stroke="#848d97"/>')
        parts.append(f'<circle class="{style}" cx="{x}" cy="{y}" r="6"/>')
        parts.append(_text(at, box[3] - 3, point.label, style, anchor))
    return "\n".join([*parts, "</svg>\n"])


def _free_box(x: float, y: float, width: float, taken: list[Box]) -> Box:
    """A place for a label: above its point, or else below or beside it."""
    middle, right, left = x - width / 2, x + 11, x - 11 - width
    corners = [
        (middle, y - 25),
        (middle, y + 9),
        (right, y - 8),
        (left, y - 8),
        (right, y + 9),
        (left, y + 9),
        (right, y - 25),
        (left, y - 25),
        (left, y - 42),
    ]

    def clashes(box: Box) -> int:
        outside = box[0] < LEFT or box[2] > WIDTH - 4 or box[1] < TOP - 20 or box[3] > BOTTOM
        return 9 * outside + sum(
            box[0] < c and a < box[2] and box[1] < d and b < box[3] for a, b, c, d in taken
        )

    return min(((a, b, a + width, b + 16) for a, b in corners), key=clashes)


def _text(x: float, y: float, text: str, style: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}" text-anchor="{anchor}">{escape(text)}</text>'
