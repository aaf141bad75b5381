"""From trials to findings. Returns plain tables and records; drawing them is for `views`."""
