"""The studies. Each folder holds one: what it asks next, and what it finds in the stored trials."""
