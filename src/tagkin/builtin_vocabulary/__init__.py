"""The built-in vocabulary: its data files, and its alignment with a user's keywords."""
