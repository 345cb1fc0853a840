"""The `hindsight-memory` command: parse, call the client, present."""
