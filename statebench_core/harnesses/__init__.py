"""Inspect and lm-evaluation-harness: our problems as their tasks, and their logs as our trials."""
