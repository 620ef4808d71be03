"""The cases of wire.py, timed in the same way for every system."""

import statistics
import time
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

SMALL = np.arange(256, dtype=np.float64)
UNITS = {"round_trip": "us", "pipelined": "ops/s", "solve": "ms"}


class System(Protocol):
    """Holds SMALL on its device."""

    def mean(self) -> float: ...

    def negate(self, times: int) -> None:
        """Scales by -1 in that many ops without waiting for each, and then waits for all."""

    def solve(self, a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]: ...


def median_seconds(work: Callable[[], object], budget_seconds: float) -> float:
    """Warms up for a fifth of the budget, and times at least three runs."""
    end = time.perf_counter() + budget_seconds / 5
    work()
    while time.perf_counter() < end:
        work()
    times: list[float] = []
    end = time.perf_counter() + budget_seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(system: System, n: int, ops: int, budget_seconds: float) -> dict[str, float]:
    """The figure of each case in UNITS, after a check of its result. `ops` is even."""
    expected = SMALL.mean()
    system.negate(1)
    assert system.mean() == -expected
    system.negate(1)
    round_trip = median_seconds(system.mean, budget_seconds)
    pipelined = median_seconds(lambda: system.negate(ops), budget_seconds)
    assert system.mean() == expected

    random = np.random.default_rng(1)
    a, b = random.standard_normal((n, n)), random.standard_normal(n)
    x = system.solve(a, b)
    scale = np.linalg.norm(a, 1) * np.linalg.norm(x, 1) * np.finfo(float).eps
    assert np.linalg.norm(b - a @ x, 1) < 30 * scale
    solve = median_seconds(lambda: system.solve(a, b), budget_seconds)
    return {"round_trip": round_trip * 1e6, "pipelined": ops / pipelined, "solve": solve * 1e3}
