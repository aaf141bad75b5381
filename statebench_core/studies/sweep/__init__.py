"""A fixed set of prompts, each put to the model once."""
