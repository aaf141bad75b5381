"""Putting prompts to models, and keeping what comes back."""
