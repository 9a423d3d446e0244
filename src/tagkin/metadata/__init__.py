"""Readers and writers for XMP, IPTC, Exif and tag files."""
