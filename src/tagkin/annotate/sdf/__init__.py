"""Coherent annotation by learned semantic distance (Mei et al., 2008); see docs/sdf.md."""

from tagkin.annotate.sdf.estimator import SDFAnnotator

__all__ = ["SDFAnnotator"]
