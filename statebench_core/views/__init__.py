"""Charts and HTML, the same for the app, notebooks and reports."""
