"""A reply in, an outcome out."""
