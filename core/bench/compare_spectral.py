"""Runs linalg-bench's batched eigh and SVD, times PyTorch and JAX beside them, and reports.

compare_spectral.py measure build/bin/linalg-bench > spectral.jsonl     # needs both, and a GPU
compare_spectral.py report spectral.jsonl docs/spectral.svg > tables.md # needs Matplotlib
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from compare_batched import DTYPES, SERIES, Line, main, plot, print_table

TITLES = {"batched_eigh": "Eigh", "batched_svd": "SVD"}
RIVALS = {"baseline_ms": "cuSOLVER", "pytorch_ms": "PyTorch", "jax_ms": "JAX"}
RANGES = [(3, 4, 8), (16, 32), (64, 128)]
# A rival that takes a batch one matrix at a time would need minutes for it. So each is timed on a
# growing part of the batch until that takes this long or the rival fails. Its time is scaled up.
ENOUGH_MS = 50
# PyTorch hands all of a batch to a routine of cuSOLVER that fails on many more than this.
MOST_EIGHS_IN_PYTORCH = 2**15

# Gives the call that decomposes these matrices, and waits for the result.
Rival = Callable[[str, NDArray[Any]], Callable[[], object]]


def in_pytorch(method: str, a: NDArray[Any]) -> Callable[[], object]:
    torch = importlib.import_module("torch")
    on_device = torch.from_numpy(a).cuda()
    return lambda: (getattr(torch.linalg, method)(on_device), torch.cuda.synchronize())


def in_jax(method: str, a: NDArray[Any]) -> Callable[[], object]:
    jax = importlib.import_module("jax")
    on_device, decompose = jax.device_put(a), jax.jit(getattr(jax.numpy.linalg, method))
    return lambda: jax.block_until_ready(decompose(on_device))


def median_ms(call: Callable[[], object]) -> float:
    call()
    samples = []
    for _ in range(3):
        start = time.perf_counter()
        call()
        samples.append(1000 * (time.perf_counter() - start))
    return statistics.median(samples)


def rival_ms(rival: Rival, line: Line) -> float:
    method, count, n = line["case"].removeprefix("batched_"), line["count"], line["n"]
    dtype = "f4" if line["dtype"] == "f32" else "f8"

    def part_ms(part: int) -> float:
        a = np.random.default_rng(0).standard_normal((part, n, n))
        return median_ms(rival(method, (a + a.mT if method == "eigh" else a).astype(dtype)))

    most = min(count, MOST_EIGHS_IN_PYTORCH) if (rival, method) == (in_pytorch, "eigh") else count
    part = min(most, 64)
    ms = part_ms(part)
    while ms < ENOUGH_MS and part < most:
        more = min(most, int(part * min(8, 2 * ENOUGH_MS / ms)))
        try:
            ms, part = part_ms(more), more
        except RuntimeError as error:
            print(f"{method} of {more} x {n} x {n}: {error}", file=sys.stderr)
            break
    return float(round(ms * count / part, 5))


def measure(bench: str) -> None:
    os.environ.update(JAX_ENABLE_X64="1", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    sizes = ",".join(str(n) for some in RANGES for n in some)
    command = [bench, "--json", "--case", ",".join(TITLES), "-n", sizes]
    for line in map(json.loads, subprocess.check_output(command, text=True).splitlines()):
        line |= {"pytorch_ms": rival_ms(in_pytorch, line), "jax_ms": rival_ms(in_jax, line)}
        print(json.dumps(line), flush=True)


def report(measured: Path, picture: Path) -> None:
    lines = list(map(json.loads, measured.read_text().splitlines()))
    plot(lines, picture, TITLES, [("jax_ms", "JAX", "#cc79a7", "-"), *SERIES], "min(2²⁰, 2²⁴ / n²)")
    rows = []
    for case, title in TITLES.items():
        for sizes in RANGES:
            chosen = [line for line in lines if line["case"] == case and line["n"] in sizes]
            means = [
                statistics.geometric_mean(x[key] / x["ms"] for x in chosen if x["dtype"] == dtype)
                for key in RIVALS
                for dtype in DTYPES
            ]
            rows.append([title, f"{sizes[0]} to {sizes[-1]}", *(f"{mean:.1f}" for mean in means)])
    print("Speed-ups, as geometric means:\n")
    names = [f"over {name}, {dtype}" for name in RIVALS.values() for dtype in DTYPES]
    print_table(["", "n", *names], rows)


if __name__ == "__main__":
    main(__doc__, measure, report)
