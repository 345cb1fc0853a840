"""Looking after a store: health, repair, export and import."""
