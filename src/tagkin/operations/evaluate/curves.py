"""Plots precision-recall and calibration curves."""

import os
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tagkin.filesystem.output_content import FIGURE_METADATA, FIGURE_SUFFIXES
from tagkin.filesystem.output_paths import check_output_path, write_output

_CURVE_POINTS = 500


def draw_curves(
    path: str | os.PathLike[str],
    truth: NDArray[np.bool_],
    scores: NDArray[np.float32],
    *,
    title: str,
    operating_points: Mapping[float, tuple[float, float]],
) -> None:
    """Write both curves to `path`. `truth` and `scores` have one entry per (photo, keyword).

    `operating_points` maps a target precision to the (recall, precision) that it gave.
    """
    from matplotlib.figure import Figure
    from sklearn.calibration import calibration_curve
    from sklearn.metrics import precision_recall_curve

    file = check_output_path(path, FIGURE_SUFFIXES)
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    figure.suptitle(title)
    left, right = figure.subplots(1, 2)

    precision, recall, _ = precision_recall_curve(truth, scores, drop_intermediate=True)
    indices = np.unique(np.linspace(0, len(recall) - 1, _CURVE_POINTS).astype(int))
    left.plot(recall[indices], precision[indices])
    for target, point in operating_points.items():
        left.plot(*point, "o", color="C1")
        left.annotate(f"asked {target:g}", point, (6, 6), textcoords="offset points")
    left.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")

    observed_fraction, probability = calibration_curve(
        truth, scores.clip(0, 1), n_bins=10, strategy="uniform"
    )
    right.plot([0, 1], [0, 1], "--", color="grey")
    right.plot(probability, observed_fraction, "o-")
    right.set(title="Calibration", xlabel="Predicted probability", ylabel="Fraction correct")
    for axes in (left, right):
        axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
    with write_output(file) as temporary_path:
        figure.savefig(temporary_path, dpi=120, metadata=FIGURE_METADATA)
