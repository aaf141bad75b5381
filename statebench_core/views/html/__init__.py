"""HTML for pages, notebooks and files."""
