"""The baseline: the same cases through PyTorch RPC, between two processes over loopback TCP."""

import multiprocessing
import os
import tempfile
from multiprocessing.connection import Connection
from typing import Any

import torch
from numpy.typing import NDArray
from torch.distributed import rpc

import workloads

# Its ways to move tensors between hosts: on one connection, and on several with a thread each.
SETTINGS = {"basic": ["basic"], "mpt_uv": ["mpt_uv", "basic"]}
_LIMIT_SECONDS = 600

# In the server's process.
_held: dict[str, Any] = {}


def _mean() -> float:
    return float(_held["x"].mean())


def _negate() -> None:
    _held["x"].mul_(-1.0)


def _solve(a: Any, b: Any) -> Any:
    device = _held["x"].device
    return torch.linalg.solve(a.to(device), b.to(device)).cpu()


class _Client:
    def mean(self) -> float:
        return float(rpc.rpc_sync("server", _mean))

    def negate(self, times: int) -> None:
        torch.futures.wait_all([rpc.rpc_async("server", _negate) for _ in range(times)])
        self.mean()

    def solve(self, a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
        tensors = (torch.from_numpy(a), torch.from_numpy(b))
        x: NDArray[Any] = rpc.rpc_sync("server", _solve, tensors).numpy()
        return x


def _join(name: str, folder: str, setting: str) -> None:
    os.environ["TP_SOCKET_IFNAME"] = os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    options = rpc.TensorPipeRpcBackendOptions(
        init_method=f"file://{folder}/{setting}",
        # One worker keeps the ops in order, and spares them a fight over the GIL.
        num_worker_threads=1 if name == "server" else 4,
        _transports=["uv"],
        _channels=SETTINGS[setting],
    )
    rpc.init_rpc(name, rank=int(name == "client"), world_size=2, rpc_backend_options=options)


def _serve(folder: str, device: str) -> None:
    _held["x"] = torch.tensor(workloads.SMALL, device=device)
    for setting in SETTINGS:
        _join("server", folder, setting)
        rpc.shutdown()


def _ask(folder: str, n: int, budget_seconds: float, results: Connection) -> None:
    figures = {}
    for setting in SETTINGS:
        _join("client", folder, setting)
        figures[setting] = workloads.measure(_Client(), n, 500, budget_seconds)
        rpc.shutdown()
    results.send(figures)


def measure(device: str, n: int, budget_seconds: float) -> dict[str, dict[str, float]]:
    """The figures of each setting. Call it before this process starts CUDA or gRPC: it forks."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        server = context.Process(target=_serve, args=(folder, device))
        server.start()
        client = context.Process(target=_ask, args=(folder, n, budget_seconds, sender))
        client.start()
        client.join(_LIMIT_SECONDS)
        for process in (client, server):
            process.kill()
            process.join()
    if not receiver.poll():
        raise RuntimeError("PyTorch RPC gave no figures")
    figures: dict[str, dict[str, float]] = receiver.recv()
    return figures
