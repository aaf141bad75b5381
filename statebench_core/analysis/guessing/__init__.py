"""What can be scored without tracking the state."""
