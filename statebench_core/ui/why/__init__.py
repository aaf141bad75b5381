"""Belief maps and format anatomy, on the pages that offer them."""
