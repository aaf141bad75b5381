"""The generators of programs, and of their options."""
