"""Runs the 8-bit graphs' matrix products faster than ONNX Runtime does on AVX2 without VNNI."""
