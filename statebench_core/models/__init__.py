"""Everything that can answer a prompt, behind one small interface."""
