"""The default annotator. Importing `CoherentModel` alone does not load scikit-learn."""

from typing import TYPE_CHECKING, Any

from tagkin.annotate.coherent.model import CoherentModel

if TYPE_CHECKING:
    from tagkin.annotate.coherent.estimator import CoherentAnnotator

__all__ = ["CoherentAnnotator", "CoherentModel"]


def __getattr__(name: str) -> Any:
    if name == "CoherentAnnotator":
        from tagkin.annotate.coherent.estimator import CoherentAnnotator

        return CoherentAnnotator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
