"""Read-only access to the photo apps' own databases."""
