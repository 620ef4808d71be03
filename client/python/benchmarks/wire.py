"""Times the Python client beside PyTorch RPC at its best setting, and prints a JSON line per case.

It uses the server that linalgd.connect() finds, which should be on this host like the baseline's.
"""

import argparse
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

import linalgd
import workloads


class Client:
    def __init__(self, session: linalgd.Session) -> None:
        self._session = session
        self._x = session.asarray(workloads.SMALL)

    def mean(self) -> float:
        return float(self._x.mean())

    def negate(self, times: int) -> None:
        for _ in range(times):
            self._x.scal(-1.0)
        self._session.synchronize()

    def solve(self, a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
        return self._session.factorize(a, "lu").solve(b).numpy()


def transfer_rates(session: linalgd.Session, n: int, budget_seconds: float) -> dict[str, float]:
    host = np.random.default_rng(1).random((n, n))
    remote = session.asarray(host)
    assert np.array_equal(remote.numpy(), host)

    def upload() -> None:
        remote[...] = host
        session.synchronize()

    return {
        "upload": host.nbytes / 1e9 / workloads.median_seconds(upload, budget_seconds),
        "download": host.nbytes / 1e9 / workloads.median_seconds(remote.numpy, budget_seconds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=4096, help="the order of the solve's matrix")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to time each case")
    parser.add_argument(
        "--baseline", metavar="DEVICE", help="also time PyTorch RPC, on its device cuda or cpu"
    )
    arguments = parser.parse_args()

    baselines = {}
    if arguments.baseline:
        import torch_rpc

        baselines = torch_rpc.measure(arguments.baseline, arguments.n, arguments.seconds)
    with linalgd.connect() as session:
        figures = workloads.measure(Client(session), arguments.n, 10_000, arguments.seconds)
        figures |= transfer_rates(session, arguments.n, arguments.seconds)

    for case, value in figures.items():
        unit = workloads.UNITS.get(case, "GB/s")
        line = {"case": case, "value": round(value, 2), "unit": unit, "device": session.device_name}
        if baselines and case in workloads.UNITS:
            rivals = {setting: round(all_of[case], 2) for setting, all_of in baselines.items()}
            best = (max if unit == "ops/s" else min)(rivals.values())
            speedup = value / best if unit == "ops/s" else best / value
            line |= {"baseline_value": best, "settings": rivals, "speedup": round(speedup, 2)}
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
