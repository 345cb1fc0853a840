"""A bank as a log: querying it, summarising it, and looking back along it."""
