"""The accuracy cost of quantization and token merging: kernel ridge regression mAP on Corel5k."""

import numpy as np
from common import create_parser, load_split, load_table
from encoders_stock import build_baseline_siglip2
from PIL import Image

from tagkin.metrics import compute_average_precisions, compute_mean_average_precision

RIDGE_PENALTY = 0.3


def compute_kernel(A: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Compute the Gaussian kernel after centering on the mean of `X` and L2-normalizing."""
    A, X = (V - X.mean(0) for V in (A, X))
    A, X = (V / np.linalg.norm(V, axis=1, keepdims=True) for V in (A, X))
    return np.exp(A @ X.T - 1)


def compute_regularized_kernel(X: np.ndarray) -> np.ndarray:
    return compute_kernel(X, X) + RIDGE_PENALTY * np.eye(len(X), dtype=np.float32)


def predict_leave_one_out(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Return the closed-form leave-one-out predictions."""
    inverse = np.linalg.inv(compute_regularized_kernel(X))
    return Y - inverse @ Y / np.diag(inverse)[:, None]


def compute_test_map(X: np.ndarray, Y: np.ndarray, test_X: np.ndarray, test_Y: np.ndarray) -> float:
    scores = compute_kernel(test_X, X) @ np.linalg.solve(
        compute_regularized_kernel(X), Y - Y.mean(0, dtype=np.float32)
    )
    return 100 * compute_mean_average_precision(test_Y, scores)


def main() -> None:
    data = create_parser(__doc__).parse_args().data
    for features in ("siglip2", "fast"):
        train, test = load_split(data, "corel5k", features)
        print(
            f"{features}: mAP {compute_test_map(train.X, train.Y, test.X, test.Y):.1f}", flush=True
        )

    table, encode = load_table(data / "corel5k/all.csv"), build_baseline_siglip2()
    float_vectors = np.array(
        [encode(Image.open(path).convert("RGB")) for path in table.photos.paths]
    )
    vectors = dict(zip(table.photos.paths, float_vectors, strict=True))
    X, test_X = (np.array([vectors[path] for path in t.photos.paths]) for t in (train, test))
    print(f"float32: mAP {compute_test_map(X, train.Y, test_X, test.Y):.1f}")

    quantized_vectors, Y = table.X, table.Y.astype(np.float32)
    Y = Y[:, Y.sum(0) >= 2]
    float_precisions, quantized_precisions = (
        100 * compute_average_precisions(Y, predict_leave_one_out(X, Y))
        for X in (float_vectors, quantized_vectors)
    )
    standard_error = (
        np.std(float_precisions - quantized_precisions, ddof=1) / len(float_precisions) ** 0.5
    )
    print(
        f"{len(Y)} photos, {len(float_precisions)} keywords, leave-one-out: "
        f"float32 {float_precisions.mean():.2f}, "
        f"siglip2 {quantized_precisions.mean():.2f}, "
        f"loss {np.mean(float_precisions - quantized_precisions):.2f} "
        f"(standard error {standard_error:.2f}), "
        f"mean cosine {np.sum(float_vectors * quantized_vectors, axis=1).mean():.4f}"
    )


if __name__ == "__main__":
    main()
