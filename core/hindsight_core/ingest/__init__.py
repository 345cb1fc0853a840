"""Readers that turn files into retain items, one module per format."""
