"""Keywords without examples: calibrated zero-shot scores, updated by the user's decisions."""
