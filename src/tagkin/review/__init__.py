"""Interactive review of suggestions: the logic behind the web app, also usable from Python."""

from tagkin.review.facade import Review

__all__ = ["Review"]
