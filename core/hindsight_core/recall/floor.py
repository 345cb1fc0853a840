"""The score below which automatic recall keeps a memory out of the prompt."""

AUTOMATIC_FLOOR = 0.1
