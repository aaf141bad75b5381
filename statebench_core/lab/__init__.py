"""Seven small architectures, trained from scratch on generated problems."""
