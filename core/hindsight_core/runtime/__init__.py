"""What runs behind a client: its parts wired together, its threads and its background worker."""
