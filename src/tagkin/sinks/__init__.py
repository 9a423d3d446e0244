"""Writes keywords into sidecars and photos, takes them back, and exports them."""
