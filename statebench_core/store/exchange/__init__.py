"""Runs as files, written and read."""
