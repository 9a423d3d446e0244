"""Writes a copy of a user's CSV or XLSX file in which only keyword cells differ."""
