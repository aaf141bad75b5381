"""Build's loop, which the app and the notebook's widget share: one problem, its answers and its curve."""
