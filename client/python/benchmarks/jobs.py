"""The jobs of whole_jobs.py. Each is written once, for any library, and ends in one number."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import linalgd


@dataclasses.dataclass(frozen=True)
class Library:
    """What a job needs beside the operators."""

    upload: Callable[[NDArray[Any]], Any]
    exp: Callable[[Any], Any]
    sqrt: Callable[[Any], Any]
    # Neither may wait to learn whether the matrix was fit.
    solve: Callable[[Any, Any], Any]
    solve_positive: Callable[[Any, Any], Any]


NUMPY = Library(np.asarray, np.exp, np.sqrt, np.linalg.solve, np.linalg.solve)


def remote(session: linalgd.Session) -> Library:
    return Library(
        session.asarray,
        np.exp,
        np.sqrt,
        solve=lambda a, b: session.factorize(a, "lu").solve(b),
        solve_positive=lambda a, b: session.factorize(a, "cholesky").solve(b),
    )


def matern_matrix(lib: Library, east: Any, north: Any) -> Any:
    """Of smoothness 5/2, between points in the plane."""
    across, up = (axis[:, None] - axis[None, :] for axis in (east, north))
    scaled = 7.0 * lib.sqrt(across * across + up * up)
    return (1.0 + scaled + scaled * scaled / 3.0) * lib.exp(-scaled)


def kernel_sum(lib: Library, east: Any, north: Any) -> Any:
    return matern_matrix(lib, east, north).sum()


def gaussian_process(lib: Library, east: Any, north: Any, noise: Any, observed: Any) -> Any:
    weights = lib.solve_positive(matern_matrix(lib, east, north) + noise, observed)
    return (observed * weights).sum()


def kalman_filters(steps: int, lib: Library, *data: Any) -> Any:
    motion, sensor, motion_noise, sensor_noise, covariance, state, reading = data
    for _ in range(steps):
        state = motion @ state
        covariance = motion @ covariance @ motion.mT + motion_noise
        seen = sensor @ covariance
        gain = lib.solve_positive(seen @ sensor.mT + sensor_noise, seen).mT
        state = state + gain @ (reading - sensor @ state)
        covariance = covariance - gain @ seen
    return state.sum()


def logistic_regression(lib: Library, features: Any, labels: Any, weights: Any) -> Any:
    """Eight steps of Newton's method."""
    for _ in range(8):
        chance = 1.0 / (1.0 + lib.exp(-(features @ weights)))
        hessian = features.mT @ (features * (chance * (1.0 - chance)))
        weights = weights + lib.solve_positive(hessian, features.mT @ (labels - chance))
    return weights.sum()


def conjugate_gradients(steps: int, _: Library, matrix: Any, target: Any) -> Any:
    solution, residual, direction = target * 0.0, target, target
    squared = (residual * residual).sum()
    for _step in range(steps):
        image = matrix @ direction
        length = squared / (direction * image).sum()
        solution = solution + length * direction
        residual = residual - length * image
        previous, squared = squared, (residual * residual).sum()
        direction = residual + squared / previous * direction
    return solution.sum()


def small_products(_: Library, left: Any, right: Any) -> Any:
    return (left @ right).sum()


def small_solves(lib: Library, matrices: Any, sides: Any) -> Any:
    return lib.solve(matrices, sides).sum()


def longest_row(_: Library, rows: Any) -> Any:
    return (rows * rows).sum(1).max()


@dataclasses.dataclass(frozen=True)
class Job:
    name: str
    run: Callable[..., Any]
    # Makes the arguments that follow the library.
    data: Callable[[], list[NDArray[Any]]]


def jobs(*, small: bool = False) -> list[Job]:
    """`small` gives sizes that take a CPU milliseconds."""
    random = np.random.default_rng(0)
    uniform, normal = random.random, random.standard_normal
    points, order, steps = (64, 48, 20) if small else (8192, 2048, 100)
    filters, samples, features = (32, 500, 8) if small else (2**18, 10**6, 64)
    batch, rows = (100, 1000) if small else (2**20, 2**24)

    def plane() -> list[NDArray[Any]]:
        return [uniform(points), uniform(points)]

    def tracks(count: int) -> list[NDArray[Any]]:
        model = [np.eye(6) + 0.1 * np.eye(6, k=3), np.eye(3, 6), 0.01 * np.eye(6), np.eye(3)]
        covariances = np.repeat(np.eye(6)[None], count, axis=0)
        return [*model, covariances, normal((count, 6, 1)), normal((count, 3, 1))]

    def labelled() -> list[NDArray[Any]]:
        labels = np.round(uniform((samples, 1)))
        return [normal((samples, features)), labels, np.zeros((features, 1))]

    def positive_system() -> list[NDArray[Any]]:
        root = normal((order, order))
        return [root @ root.T + 30 * np.eye(order), normal((order, 1))]

    def count(number: int) -> str:
        return f"2^{math.log2(number):.0f}" if number >= 2**16 else str(number)

    return [
        Job(f"Matern matrix {points}", kernel_sum, plane),
        Job(
            f"Gaussian process {points}",
            gaussian_process,
            lambda: [*plane(), 0.1 * np.eye(points), normal((points, 1))],
        ),
        Job(
            f"Kalman {count(filters)} x 10",
            functools.partial(kalman_filters, 10),
            lambda: tracks(filters),
        ),
        Job("Kalman 64 x 50", functools.partial(kalman_filters, 50), lambda: tracks(64)),
        Job(f"logistic {samples} x {features}", logistic_regression, labelled),
        Job(
            f"CG {order} x {steps}", functools.partial(conjugate_gradients, steps), positive_system
        ),
        Job(
            f"4 x 4 products {count(batch)}",
            small_products,
            lambda: [normal((batch, 4, 4)), normal((batch, 4, 4))],
        ),
        Job(
            f"3 x 3 solves {count(batch)}",
            small_solves,
            lambda: [normal((batch, 3, 3)) + 9 * np.eye(3), normal((batch, 3, 1))],
        ),
        Job(f"longest row {count(rows)}", longest_row, lambda: [normal((rows, 3))]),
    ]
