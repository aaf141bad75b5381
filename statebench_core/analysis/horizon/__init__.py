"""The length at which accuracy has fallen halfway, fitted to any trials."""
