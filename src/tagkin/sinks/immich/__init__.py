"""Writes keywords as tags on an Immich server."""
