"""From files to memories: find them, decode them, read each format into records, and store what is new."""
