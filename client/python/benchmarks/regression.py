"""Times examples/gaussian_process.py beside SciPy on this host's cores, and prints a JSON line.

Both start from the data in host memory, and end with the log-likelihood and the predicted means
and variances there. It uses the server that linalgd.connect() finds.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist

import linalgd
import workloads

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "examples"))
import gaussian_process

LENGTH_SCALE = 0.3
NOISE_VARIANCE = 0.01


def with_scipy(x: Any, y: Any, queries: Any) -> tuple[tuple[Any, ...], float]:
    """The results, and how many of its seconds went to the factorization and the solves."""

    def kernel(a: Any, b: Any) -> Any:
        k = cdist(a / LENGTH_SCALE, b / LENGTH_SCALE, "sqeuclidean")
        k *= -0.5
        # Column-major, so that LAPACK works in place.
        return np.exp(k, out=k).T

    k, cross = kernel(x, x), kernel(queries, x)
    np.fill_diagonal(k, 1.0 + NOISE_VARIANCE)
    start = time.perf_counter()
    factor = scipy.linalg.cho_factor(k, lower=True, overwrite_a=True, check_finite=False)
    weights = scipy.linalg.cho_solve(factor, y, check_finite=False)
    mean = weights @ cross
    v = scipy.linalg.solve_triangular(
        factor[0], cross, lower=True, overwrite_b=True, check_finite=False
    )
    lapack_seconds = time.perf_counter() - start
    logdet = 2 * np.log(factor[0].diagonal()).sum()
    log_likelihood = -0.5 * (weights @ y + logdet + len(y) * np.log(2 * np.pi))
    return (log_likelihood, mean, 1.0 - np.einsum("ij,ij->j", v, v)), lapack_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=16384, help="the number of observations")
    parser.add_argument("--queries", type=int, default=1024, help="the number of predictions")
    arguments = parser.parse_args()
    x, y, queries = gaussian_process.make_data(arguments.n, arguments.queries)

    with linalgd.connect() as s:

        def with_linalgd() -> tuple[Any, ...]:
            model, log_likelihood = gaussian_process.fit(s, x, y, LENGTH_SCALE, NOISE_VARIANCE)
            return (log_likelihood, *gaussian_process.predict(model, queries))

        results = with_linalgd()
        seconds = workloads.median_seconds(with_linalgd, 1.0)

    with_scipy(x[:1024], y[:1024], queries)
    start = time.perf_counter()
    expected, lapack_seconds = with_scipy(x, y, queries)
    baseline_seconds = time.perf_counter() - start
    for ours, theirs in zip(results, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-8)

    line = {
        "case": "gaussian_process",
        "n": arguments.n,
        "queries": arguments.queries,
        "ms": round(seconds * 1e3, 1),
        "baseline": f"SciPy on {os.cpu_count()} cores",
        "baseline_ms": round(baseline_seconds * 1e3, 1),
        "baseline_lapack_ms": round(lapack_seconds * 1e3, 1),
        "speedup": round(baseline_seconds / seconds, 1),
        "device": s.device_name,
    }
    print(json.dumps(line))


if __name__ == "__main__":
    main()
