"""One reader for each capture tool."""
