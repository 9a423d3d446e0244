"""The `Source` protocol, an adapter for each kind of source, and their registry."""
