"""Token merging (Bolya et al.) by bipartite matching.

Patches of uniform regions give redundant tokens. They are matched by Euclidean distance in the
residual stream. The usual cosine similarity would merge SigLIP's few high-norm tokens, which have
similar directions but different content, and triples the error.
"""

import math

import numpy as np

from tagkin.features.neural.graph import GraphBuilder


def merge_tokens(graph: GraphBuilder, x: str, n_tokens: int, n_merged: int) -> tuple[str, str]:
    """Average `n_merged` tokens of a square grid into their nearest neighbors.

    Returns the reordered tokens and the logarithm of the number of patches in each. Adding the
    latter to the attention logits gives a merged token the weight of its parts (proportional
    attention).
    """
    add_op = graph.add_op
    # Sources and targets form a checkerboard, so any two adjacent patches can be matched.
    is_source = np.add(*np.divmod(np.arange(n_tokens), math.isqrt(n_tokens))) % 2 == 0
    x = graph.reshape(x, n_tokens, -1)
    sources, targets = (
        add_op("Gather", x, np.flatnonzero(mask)) for mask in (is_source, ~is_source)
    )
    n_sources, n_targets = int(is_source.sum()), int((~is_source).sum())

    def sum_squares(tokens: str) -> str:
        return add_op("ReduceSum", add_op("Mul", tokens, tokens), np.array([1]))

    products = graph.add_contrib_op("FusedMatMul", sources, targets, transB=1, alpha=2.0)
    negative_distances = add_op(
        "Sub",
        add_op("Sub", products, sum_squares(sources)),
        graph.reshape(sum_squares(targets), -1),
    )
    best_scores = add_op("ReduceMax", negative_distances, np.array([1]), keepdims=0)
    order = add_op("TopK", best_scores, np.array([n_sources]), output=1)
    merged = add_op("Gather", order, np.arange(n_merged))
    kept = add_op("Gather", order, np.arange(n_merged, n_sources))

    target_indices = add_op(
        "Gather", add_op("ArgMax", negative_distances, axis=1, keepdims=0), merged
    )
    assignment = graph.cast_to_float(add_op("Equal", np.arange(n_targets)[:, None], target_indices))
    sizes = add_op("Add", add_op("ReduceSum", assignment, np.array([1])), np.float32(1))
    sums = add_op("Add", targets, add_op("MatMul", assignment, add_op("Gather", sources, merged)))
    tokens = add_op("Concat", add_op("Div", sums, sizes), add_op("Gather", sources, kept), axis=0)
    unmerged = np.zeros(n_sources - n_merged, np.float32)
    log_sizes = add_op("Concat", add_op("Log", graph.reshape(sizes, -1)), unmerged, axis=0)
    return graph.reshape(tokens, 1, n_tokens - n_merged, -1), log_sizes
