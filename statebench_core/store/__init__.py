"""What is kept: calls, trials and runs, in SQLite and in exports."""
