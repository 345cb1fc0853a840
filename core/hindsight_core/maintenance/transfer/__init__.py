"""A bank as JSON Lines, out of a store and into one. See docs/export-format.md."""
