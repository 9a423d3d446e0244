"""Keyword your photos the way you already do."""

import lazy_loader

# The names in `__init__.pyi` load on first use, so `tagkin --help` does not import scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
