"""Gaussian-process regression. One process fits and publishes, and others predict from its factor.

The n x n kernel matrix is built and factorized on the server, so only O(n) numbers ever travel.

    python examples/gaussian_process.py [--local] [--n 2000]
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

import linalgd

Floats = NDArray[np.float64]


def kernel(a: Any, b: Any) -> Any:
    """exp(-|a_i - b_j|^2 / 2) for points in rows. It runs where they are: NumPy's or remote."""
    # From differences, since |a|^2 + |b|^2 - 2 a.b cancels for close points.
    k = a[:, None, 0] - b[:, 0]
    k *= k
    for axis in range(1, a.shape[1]):
        difference = a[:, None, axis] - b[:, axis]
        difference *= difference
        k += difference
    k *= -0.5
    return np.exp(k, out=k)


def fit(
    s: linalgd.Session, x: Floats, y: Floats, length_scale: float, noise_variance: float
) -> tuple[dict[str, Any], float]:
    """The model, which stays on the server, and the log-likelihood of `y`."""
    points = s.asarray(x / length_scale)
    k = kernel(points, points)
    # A smooth kernel is positive definite only in theory: add as little jitter as will do.
    for jitter in (0.0, *np.logspace(-12, -4, 9)):
        k.diagonal().fill(1.0 + noise_variance + jitter)
        factor = s.factorize(k, "cholesky")
        if factor.info == 0:
            break
    # If even the last try failed, waiting for this raises linalgd.LinAlgError.
    weights = factor.solve(y)
    _, logdet = factor.logdet()
    log_likelihood = -0.5 * (float(weights @ y + logdet) + len(y) * np.log(2 * np.pi))
    model = {
        "factor": factor,
        "weights": weights,
        "points": points,
        "length_scale": s.asarray(float(length_scale)),
    }
    return model, log_likelihood


def predict(model: dict[str, Any], x: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of the function at each row of `x`."""
    cross = kernel(model["points"], x / model["length_scale"])
    mean = model["weights"] @ cross
    v = model["factor"].solve(cross, factor="L")
    variance = 1.0 - v.norm(axis=0) ** 2
    return mean.numpy(), variance.numpy()


def predict_from_published(address: str, name: str, x: Floats) -> tuple[Floats, Floats]:
    """What a worker does. Attaching copies nothing, however large the factor is."""
    with linalgd.connect(address) as s:
        return predict(s.attach(name), x)


def truth(x: Floats) -> Floats:
    values: Floats = np.sin(6 * x[:, 0]) * np.cos(4 * x[:, 1])
    return values


def make_data(n: int, queries: int) -> tuple[Floats, Floats, Floats]:
    """Points in the unit square, noisy values at them, and points to predict at."""
    random = np.random.default_rng(0)
    x = random.random((n, 2))
    return x, truth(x) + 0.1 * random.standard_normal(n), random.random((queries, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description="Gaussian-process regression on linalgd.")
    parser.add_argument("--local", action="store_true", help="start a private server")
    parser.add_argument("--n", type=int, default=2000, help="the number of observations")
    arguments = parser.parse_args()
    x, y, queries = make_data(arguments.n, 1000)

    name = "examples/gaussian_process"
    with linalgd.local() if arguments.local else linalgd.connect() as s:
        model, log_likelihood = fit(s, x, y, length_scale=0.3, noise_variance=0.01)
        s.publish(name, model)
        print(f"fitted {len(y)} points on {s.device_name}: log-likelihood {log_likelihood:.2f}")

        parts = np.array_split(queries, 2)
        with ProcessPoolExecutor(len(parts), multiprocessing.get_context("spawn")) as workers:
            jobs = [workers.submit(predict_from_published, s.address, name, p) for p in parts]
            mean, variance = np.hstack([job.result() for job in jobs])
        s.unpublish(name)

    error = np.sqrt(np.mean((mean - truth(queries)) ** 2))
    print(f"predicted {len(mean)} points: error {error:.4f}, expected {variance.mean() ** 0.5:.4f}")


if __name__ == "__main__":
    main()
