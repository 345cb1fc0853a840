"""The two decisions of a chat turn: what the prompt gets before it, and what is kept after it."""
