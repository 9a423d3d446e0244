"""Distances between concepts (Nakamura and Babaguchi), from photos, co-occurrence and names."""

import lazy_loader

# Imported on first access, so that reading a stored table does not import scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
