"""Slides of 16:9, drawn as SVG so that one drawing serves the page, the saved file and the PNG."""
