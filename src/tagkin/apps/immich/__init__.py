"""The HTTP client for an Immich server, and the mapping of its assets and tags."""
