"""Comparisons of trials that answer the same questions."""
