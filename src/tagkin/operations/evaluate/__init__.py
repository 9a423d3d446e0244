"""The `evaluate` command: scores a method on photos whose keywords are known."""

import os
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING

from tagkin.errors import InputError
from tagkin.operations.suggest import DEFAULT_TOP, check_selection_options
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tagkin.operations.evaluate.scores import Evaluation

_MAX_SEED = 2**32 - 1


def evaluate_method(
    workspace: Workspace,
    test: str | os.PathLike[str] | None = None,
    *,
    method: str = "coherent",
    against: str | None = None,
    top: int | None = None,
    precision: float | None = None,
    seed: int = 0,
) -> Evaluation:
    """Score `method` on the source `test`, or by cross-validation over the workspace's shoots."""
    from tagkin.learning.registry import check_method
    from tagkin.learning.training_set import TrainingSet
    from tagkin.operations.evaluate.regimes import RegimeScorer
    from tagkin.operations.evaluate.scores import pool_results
    from tagkin.operations.evaluate.splits import (
        create_splits,
        create_test_split,
        evaluate_split,
        list_precisions,
    )

    check_selection_options(precision, top)
    if not (isinstance(seed, Integral) and 0 <= seed <= _MAX_SEED):
        raise InputError(f"seed must be an integer from 0 to {_MAX_SEED}, not {seed!r}.")
    top = None if precision else top or DEFAULT_TOP
    names = [method] if against is None else [method, against]
    methods = [check_method(name, workspace.features) for name in names]
    if test is None:
        training = replace(TrainingSet.from_workspace(workspace), seed=seed)
        splits = create_splits(training.split_folds(), methods, "shoots")
    else:
        splits = iter([create_test_split(workspace, workspace.with_source(test), methods, seed)])
    results, regime_scorer = [], RegimeScorer(list_precisions(precision))
    for split in splits:
        results.append(evaluate_split(split, top=top, precision=precision))
        regime_scorer.add_split(split)
    if not results:
        raise InputError(
            f"{workspace.source} has too few distinct tagged photos to hold some out.",
            remedy="Keyword more photos, or name photos to test on with --test.",
        )
    if test is None:
        regime_scorer.add_missing_regimes(training, methods[0])
        if training.unlabeled:
            workspace.reporter.note(
                "Only tagged photos can be tested, and each of them has some keyword. Many "
                "untagged photos may deserve none, so these scores overstate the precision there."
            )
    return replace(pool_results(results), regimes=regime_scorer.compute_scores())
