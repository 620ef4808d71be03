"""Ridge regression over a range of penalties, with the data uploaded once.

python examples/ridge_regression.py [--local]
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import linalgd

Floats = NDArray[np.float64]


def ridge_path(
    s: linalgd.Session, features: Floats, targets: Floats, penalties: Floats
) -> tuple[linalgd.Array, linalgd.Array]:
    """For each penalty p, the w and c that minimize |features w + c - targets|^2 + p |w|^2."""
    x, y = s.asarray(features), s.asarray(targets)
    x_mean, y_mean = x.mean(axis=0), y.mean()
    x -= x_mean
    y -= y_mean
    # One matrix for each penalty, all factorized as one batch.
    systems = x.T @ x + penalties[:, None, None] * s.eye(x.shape[1])
    weights = s.factorize(systems, "cholesky").solve(y @ x)
    return weights, y_mean - weights @ x_mean


def make_data(samples: int, width: int) -> tuple[Floats, Floats]:
    """Correlated features, and targets that depend on them and on much noise."""
    random = np.random.default_rng(0)
    features = random.standard_normal((samples, width)) + random.standard_normal((samples, 1))
    signal = features @ random.standard_normal(width) / np.sqrt(width)
    return features, 3.0 + signal + 2.0 * random.standard_normal(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description="Ridge regression on linalgd.")
    parser.add_argument("--local", action="store_true", help="start a private server")
    arguments = parser.parse_args()
    features, targets = make_data(4000, 300)
    training, held_out = slice(0, 1000), slice(1000, None)
    penalties = np.logspace(-1, 5, 13)

    with linalgd.local() if arguments.local else linalgd.connect() as s:
        weights, intercepts = ridge_path(s, features[training], targets[training], penalties)
        misses = weights @ features[held_out].T + intercepts[:, None] - targets[held_out]
        errors = (misses**2).mean(axis=1).numpy()
        print(f"fitted {len(penalties)} penalties on {s.device_name}")

    for penalty, error in zip(penalties, errors, strict=True):
        mark = "  best" if error == errors.min() else ""
        print(f"penalty {penalty:9.1f}: held-out squared error {error:.3f}{mark}")


if __name__ == "__main__":
    main()
