"""What a model believes of every variable after every statement."""
