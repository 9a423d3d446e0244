"""Input validation and vector functions that the algorithms share."""
