"""What a memory loses, against the full history."""
