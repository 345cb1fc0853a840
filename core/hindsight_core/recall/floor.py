"""The floor on `score`. docs/benchmarks.md has what it lets through."""

# Automatic recall keeps what is below this out of the prompt. It is lenient, since a missed memory does more
# harm there than a needless one.
AUTOMATIC_FLOOR = 0.1
