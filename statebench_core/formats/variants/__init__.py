"""What studies make of a prompt: its program cut short, or its format mixed with another."""
