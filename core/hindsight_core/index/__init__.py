"""One bank in memory, as numpy arrays: pure data structures that storage fills and recall reads."""
