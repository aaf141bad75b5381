"""Datasets in Ai2's layout: building, reading and checking them."""
