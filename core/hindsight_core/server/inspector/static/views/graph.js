// Entities, joined where a memory names both.

import { get } from "../api.js";
import { h, icon, svg } from "../dom.js";
import { count, number } from "../format.js";
import { layout } from "../layout.js";
import { empty, heading, memoryRow, paged, slot } from "../parts.js";
import { go, link, note } from "../route.js";

const shortened = (name) => ([...name].length > 20 ? `${[...name].slice(0, 19).join("")}…` : name);

/** Returns the picture, and a function that marks one node and its neighbours. */
function draw({ nodes, edges }, onChoose) {
  const [width, height] = innerWidth < 760 ? [400, 560] : [680, 680];
  const most = Math.max(1, ...nodes.map((node) => node.mention_count));
  const sized = nodes.map((node) => ({
    radius: 4 + 13 * Math.sqrt(node.mention_count / most),
    width: shortened(node.name).length * 7,
  }));
  const points = layout(sized, edges, width, height);
  const lines = edges.map(({ source, target, weight }) => {
    const [a, b] = [points[source], points[target]];
    return svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y, "stroke-width": Math.min(0.6 + weight / 2, 4) });
  });
  const dots = points.map(({ x, y, radius }, index) => {
    function onkeydown(event) {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      onChoose(index);
    }
    const { name } = nodes[index];
    return svg(
      "g",
      { transform: `translate(${x} ${y})`, role: "button", tabindex: 0, "aria-label": name, onclick: () => onChoose(index), onkeydown },
      svg("circle", { class: "halo", r: radius + 7 }),
      svg("circle", { class: "dot", r: radius }),
      svg("text", { y: radius + 16 }, shortened(name)),
    );
  });
  function mark(chosen) {
    const touches = (edge) => edge.source === chosen || edge.target === chosen;
    const near = new Set(edges.filter(touches).flatMap((edge) => [edge.source, edge.target]));
    lines.forEach((line, index) => line.classList.toggle("near", touches(edges[index])));
    dots.forEach((dot, index) => {
      dot.classList.toggle("near", near.has(index));
      dot.setAttribute("aria-pressed", index === chosen);
    });
  }
  return [svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Entity graph" }, lines, dots), mark];
}

async function panel(bank, { nodes, edges }, index) {
  const { name, aliases, mention_count } = nodes[index];
  const relations = edges.filter((x) => x.source === index || x.target === index).flatMap((x) => x.relations);
  return h(
    "aside.card.entity",
    h(
      "header",
      h("h2", name),
      h(
        "div.meta",
        h("span", count(mention_count, "mention")),
        aliases.length > 0 && h("span", `Also ${aliases.join(", ")}`),
        h("a", { href: link("graph", { bank, around: name }) }, "Show only its neighbours"),
      ),
      relations.slice(0, 8).map(([from, how, to]) => h("p.relation", from, " ", h("span.muted", how.replaceAll("_", " ")), " ", to)),
    ),
    await paged(
      (cursor) => get("timeline", { bank_id: bank, entity: name, cursor }),
      (memories) => memories.map((memory) => memoryRow(memory)),
      h("p.row.muted", "No shared, visible memory names it."),
    ),
  );
}

export default async function graph({ bank, around, entity }, { stats }) {
  const data = await get("graph", { bank_id: bank, around }).catch((error) => {
    if (error.status !== 404) throw error;
    return { nodes: [], edges: [] };
  });
  const input = h("input", { type: "search", placeholder: "Go to a name", "aria-label": "Go to a name", value: around });
  function onsubmit(event) {
    event.preventDefault();
    go(link("graph", { bank, around: input.value.trim() }));
  }
  const about = around
    ? [`Named together with ${around}. `, h("a", { href: link("graph", { bank }) }, "Show all")]
    : data.nodes.length < stats.entities
      ? `The ${data.nodes.length} most mentioned of ${number(stats.entities)}.`
      : "People, places and things, joined where a memory names both.";
  const top = heading("Entities", about, h("form.search", { onsubmit }, icon("recall"), input));
  if (!data.nodes.length) {
    return around
      ? [top, empty("recall", "No entity has that name", "Give a whole name or alias, in any letter case.")]
      : [top, empty("graph", "No entities yet", "They appear once a memory names a person, a place or a thing.")];
  }
  const [side, show] = slot();
  const [picture, mark] = draw(data, (index) => {
    note("graph", { bank, around, entity: data.nodes[index].id });
    // On a narrow screen the memories are below the picture.
    choose(index).then(() => side.querySelector("header")?.scrollIntoView({ block: "nearest" }));
  });
  function choose(index) {
    mark(index);
    return show(panel(bank, data, index));
  }
  await choose(Math.max(0, data.nodes.findIndex((node) => node.id === entity)));
  return [top, h("div.graph", h("div.card.canvas", picture), side)];
}
