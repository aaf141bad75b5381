"""Which part of a format causes a gap."""
