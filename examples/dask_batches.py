"""Solves a batch that is too large for one server on several, with Dask. Any but one may be lost.

An array on a server cannot pass between workers. So each task has a session of its own, and takes
and gives NumPy arrays. A block whose server is lost is then simply solved on the next.

    python examples/dask_batches.py HOST:PORT HOST:PORT HOST:PORT [--scheduler ADDRESS]
"""

import argparse
from collections.abc import Sequence

import dask.array as da
import numpy as np
from distributed import Client
from numpy.typing import NDArray

import linalgd

Floats = NDArray[np.float64]


def solve_on(replica: str, a: Floats, b: Floats) -> Floats:
    # The lease is also how long a server that has vanished is waited for.
    with linalgd.connect(replica, lease_seconds=2) as s:
        return s.factorize(a, "lu").solve(b).numpy()


def solve_block(a: Floats, b: Floats, replicas: Sequence[str], block_id: Sequence[int]) -> Floats:
    first = block_id[0] % len(replicas)
    *others, last = [*replicas[first:], *replicas[:first]]
    for replica in others:
        try:
            return solve_on(replica, a, b)
        except linalgd.Error as error:
            # Another server can help if this one is gone or full, but not with a singular matrix.
            passing = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED")
            if not isinstance(error, linalgd.SessionLost) and error.code.name not in passing:
                raise
    return solve_on(last, a, b)


def solve(a: da.Array, b: da.Array, replicas: Sequence[str]) -> da.Array:
    """The x of a x = b, for [count, n, n] and [count, n, k], in equal blocks along the first axis.

    A server needs a little over twice a block's memory, for each task that it serves at a time.
    """
    return da.map_blocks(
        solve_block, a, b, replicas=replicas, chunks=b.chunks, meta=np.empty((0, 0, 0))
    )


def make_data(count: int, n: int, block: int) -> tuple[da.Array, da.Array]:
    """Each block is made by the worker that needs it, so no machine holds the whole batch."""
    random = da.random.default_rng(0)
    a = random.standard_normal((count, n, n), chunks=(block, n, n)) + n * np.eye(n)
    return a, random.standard_normal((count, n, 1), chunks=(block, n, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description="A large batch of systems on several linalgd.")
    parser.add_argument("replicas", nargs="+", help="the address of each server")
    parser.add_argument("--scheduler", help="Dask's; by default a cluster on this machine")
    parser.add_argument("--count", type=int, default=1_000_000, help="the number of systems")
    parser.add_argument("--block", type=int, default=10_000, help="how many one task solves")
    arguments = parser.parse_args()
    a, b = make_data(arguments.count, 32, arguments.block)

    with Client(arguments.scheduler):
        x = solve(a, b, arguments.replicas)
        residual = abs((a * x.transpose(0, 2, 1)).sum(axis=2, keepdims=True) - b).max().compute()
    print(f"solved {len(a)} systems of {a.nbytes / 1e6:.0f} MB in all: residual {residual:.1e}")


if __name__ == "__main__":
    main()
