"""Annotators: estimators from photo vectors to keyword probabilities. They perform no I/O."""
