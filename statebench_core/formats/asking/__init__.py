"""How a prompt is put to a model: modes and protocols."""
