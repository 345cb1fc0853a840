"""A client of `hindsight-memory serve`, and the table of calls that it shares with the server."""
