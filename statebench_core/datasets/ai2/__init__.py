"""What is particular to Ai2's published files."""
