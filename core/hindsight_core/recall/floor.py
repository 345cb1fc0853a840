"""Floors on `score`. docs/benchmarks.md has what each lets through."""

# Automatic recall keeps what is below this out of the prompt. It is lenient, since a missed memory does more
# harm there than a needless one.
AUTOMATIC_FLOOR = 0.1
# For a caller who would rather have nothing than something unrelated.
STRICT_FLOOR = 0.3
