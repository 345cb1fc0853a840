"""Reasoning from what a bank holds, and the pages of mental models."""
