"""Scores that can always be derived again from a trial."""
