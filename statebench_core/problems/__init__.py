"""State-tracking problems, before they are put into words."""
