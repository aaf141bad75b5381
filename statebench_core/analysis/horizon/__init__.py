"""Where accuracy falls halfway from 100% to chance."""
