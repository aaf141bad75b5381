"""The other studies' questions under one budget, with answers that anyone can read."""
