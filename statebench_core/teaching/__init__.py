"""The lessons' examples, exercises and feedback."""
