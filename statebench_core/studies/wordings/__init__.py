"""Whether the same problems are easier in one wording than in another."""
