"""Coding agents: entering memory in their settings, and the hooks that Claude Code then runs."""
