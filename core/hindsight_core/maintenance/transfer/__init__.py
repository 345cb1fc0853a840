"""A bank as JSON Lines, out of a store and into one. docs/operations.md describes the format."""
