"""Where a step-by-step log goes wrong, and how long a task that allows."""
