"""Names and constants of the distance methods and their views."""

METHODS = ("fused", "visual", "adaptive", "average", "jcn")
PUBLISHED_METHODS = ("adaptive", "average")

PAPER_SETTINGS = {"n_codes": 100, "prior": 50.0, "beta": 8.0, "epsilon": 0.01}
"""Section 5.1 of the paper; tuned for its 950 photos per concept."""

MIN_PHOTOS = 5
MAX_KEYWORDS = 20_000
"""At this limit, the distance matrix takes 1.6 GB per view."""

NAME_VIEW = "name"
COOCCURRENCE_VIEW = "co-occurrence"
JCN_VIEW = "jcn"
SUBJECT_SUFFIX = "-subject"
"""Appended to a feature name for its view of the keywords' ridge regression coefficients."""
