"""Reading and checking datasets."""
