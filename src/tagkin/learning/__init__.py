"""Training sets, fitted and saved models, and cached predictions."""
