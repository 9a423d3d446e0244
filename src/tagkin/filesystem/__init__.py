"""Paths, directory traversal, change detection and atomic writes."""
