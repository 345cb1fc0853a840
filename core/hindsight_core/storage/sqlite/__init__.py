"""A store in a folder: its SQLite files."""
