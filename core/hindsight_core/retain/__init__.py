"""The retain pipeline: from what was said to a change set."""
