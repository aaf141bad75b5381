"""The search for the length at which a model breaks."""
