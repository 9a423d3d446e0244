"""Runs the built-in image encoders on a GPU, in a subprocess, with the CPU as the fallback."""
