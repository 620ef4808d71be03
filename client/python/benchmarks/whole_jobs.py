"""Times whole jobs through linalgd, compiled and not, beside PyTorch and jitted JAX on its device.

The data is on the device in f64, and each job ends with one number in this process. Times are
medians. A ratio is the other side's time plus one measured round trip, over ours. "Local" is the
faster of PyTorch and JAX. Exits with 1 if the four disagree. Starts a private server.
"""

import argparse
import functools
import json
import math
import os
import statistics
import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.scipy.linalg
import torch

import jobs
import linalgd
import workloads

_Prepare = Callable[[Callable[..., Any]], Callable[..., Any]]


def with_torch(device: str) -> jobs.Library:
    return jobs.Library(
        lambda x: torch.from_numpy(x).to(device),
        torch.exp,
        torch.sqrt,
        solve=lambda a, b: torch.linalg.solve_ex(a, b).result,
        solve_positive=lambda a, b: torch.cholesky_solve(b, torch.linalg.cholesky_ex(a).L),
    )


def with_jax(device: str) -> jobs.Library:
    # Otherwise JAX takes most of the GPU's memory for itself.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax.config.update("jax_enable_x64", True)
    return jobs.Library(
        lambda x: jax.device_put(x, jax.devices(device)[0]),
        jax.numpy.exp,
        jax.numpy.sqrt,
        solve=jax.numpy.linalg.solve,
        solve_positive=lambda a, b: jax.scipy.linalg.cho_solve(
            (jax.numpy.linalg.cholesky(a), True), b
        ),
    )


def timed(function: Callable[..., Any], data: list[Any], seconds: float) -> tuple[float, float]:
    """The milliseconds of a call after the first, and its value."""
    value = float(function(*data))
    return 1e3 * workloads.median_seconds(lambda: float(function(*data)), seconds), value


def measure(
    job: jobs.Job,
    session: linalgd.Session,
    ways: dict[str, tuple[jobs.Library, _Prepare]],
    seconds: float,
) -> dict[str, Any]:
    data = job.data()
    times, values = {}, []
    for way, (library, prepare) in ways.items():
        function = prepare(functools.partial(job.run, library))
        times[way], value = timed(function, list(map(library.upload, data)), seconds)
        values.append(value)
    torch.cuda.empty_cache()
    times["round_trip"], _ = timed(linalgd.Array.mean, [session.zeros(8)], seconds)
    local = min(times["torch"], times["jax"])
    return {
        "job": job.name,
        "device": session.device_name,
        **{f"{way}_ms": time for way, time in times.items()},
        "compiled_vs_local": (local + times["round_trip"]) / times["compiled"],
        "plain_vs_torch": (times["torch"] + times["round_trip"]) / times["plain"],
        "agree": all(math.isclose(value, values[0], rel_tol=1e-5) for value in values),
    }


def summary(rows: list[dict[str, Any]]) -> dict[str, Any]:
    ratios = {name: [row[name] for row in rows] for name in ("compiled_vs_local", "plain_vs_torch")}
    return {
        "job": "geometric mean",
        **{name: statistics.geometric_mean(column) for name, column in ratios.items()},
        "least_compiled_vs_local": min(ratios["compiled_vs_local"]),
        "agree": all(row["agree"] for row in rows),
    }


def print_table(rows: list[dict[str, Any]]) -> None:
    columns = [name for name in rows[0] if name.endswith("_ms") or "_vs_" in name]
    print(f"{rows[0]['device']}\n{'job':24}", *columns, "agree", sep="  ")
    for row in rows:
        cells = [(f"{row[name]:.2f}" if name in row else "").rjust(len(name)) for name in columns]
        print(f"{row['job']:24}", *cells, "yes" if row["agree"] else "NO", sep="  ")
    print(f"The least compiled_vs_local is {rows[-1]['least_compiled_vs_local']:.2f}.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--small", action="store_true", help="tiny sizes, to see that it runs")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each figure")
    parser.add_argument("--json", action="store_true", help="a line for each job, and the summary")
    flags = parser.parse_args()
    with linalgd.local(device=flags.device) as session:
        ways: dict[str, tuple[jobs.Library, _Prepare]] = {
            "compiled": (jobs.remote(session), linalgd.compile),
            "plain": (jobs.remote(session), lambda function: function),
            "torch": (with_torch(flags.device), lambda function: function),
            "jax": (with_jax(flags.device), jax.jit),
        }
        rows = [measure(job, session, ways, flags.seconds) for job in jobs.jobs(small=flags.small)]
    rows.append(summary(rows))
    if flags.json:
        print(*map(json.dumps, rows), sep="\n")
    else:
        print_table(rows)
    return 0 if rows[-1]["agree"] else 1


if __name__ == "__main__":
    sys.exit(main())
