"""What one call goes through, from the budget to the store."""
