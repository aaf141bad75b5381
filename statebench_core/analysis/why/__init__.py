"""Where a model loses track, and which part of a format is to blame."""
