"""Whether asking in another way helps."""
