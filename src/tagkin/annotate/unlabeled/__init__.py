"""Positive-unlabeled learning: keywords whose absence from a photo is not a negative label."""
