"""Runs linalg-bench's batched cases, times PyTorch on the same problems, and plots them all.

compare_batched.py measure build/bin/linalg-bench > batched.jsonl    # needs PyTorch and a GPU
compare_batched.py plot batched.jsonl docs/batched.svg               # needs Matplotlib
"""

import argparse
import importlib
import json
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

# One line of linalg-bench's report.
Line = dict[str, Any]

TITLES = {
    "batched_lu": "LU",
    "batched_cholesky": "Cholesky",
    "batched_qr": "QR",
    "batched_lu_solve": "LU solve",
    "batched_cholesky_solve": "Cholesky solve",
}
# Key, label, colour and line style.
SERIES = [
    ("pytorch_ms", "PyTorch", "#e69f00", "-"),
    ("baseline_ms", "cuBLAS, cuSOLVER", "#009e73", "-"),
    ("ms", "linalgd", "#0050a0", "-"),
    ("copy_ms", "one copy of the matrices", "#777777", "--"),
]


def pytorch_call(torch: Any, line: Line) -> Callable[[], object]:
    """PyTorch's call for the problem of `line`, on input of the kind that linalg-bench makes."""
    count, n = line["count"], line["n"]
    like = {"dtype": torch.float32 if line["dtype"] == "f32" else torch.float64, "device": "cuda"}
    a = torch.randn(count, n, n, **like)
    b = torch.randn(count, n, line.get("rhs", 1), **like)
    if "cholesky" in line["case"]:
        a = a @ a.mT + n * torch.eye(n, **like)
    if line["case"] == "batched_lu_solve":
        lu, pivots, _ = torch.linalg.lu_factor_ex(a)
        return lambda: torch.linalg.lu_solve(lu, pivots, b)
    if line["case"] == "batched_cholesky_solve":
        lower, _ = torch.linalg.cholesky_ex(a)
        return lambda: torch.cholesky_solve(b, lower)
    factorize = {
        "batched_lu": torch.linalg.lu_factor_ex,
        "batched_cholesky": torch.linalg.cholesky_ex,
        "batched_qr": torch.geqrf,
    }[line["case"]]
    return lambda: factorize(a)


def median_ms(torch: Any, call: Callable[[], object]) -> float:
    """Times `call` as linalg-bench does: by events, from an idle stream, after a warm-up."""
    call()
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    samples: list[float] = []
    while len(samples) < 3 or (len(samples) < 31 and sum(samples) < 30):
        torch.cuda.synchronize()
        start.record()
        call()
        stop.record()
        stop.synchronize()
        samples.append(start.elapsed_time(stop))
    return statistics.median(samples)


def is_plotted(line: Line) -> bool:
    return line["case"] in TITLES and line.get("rhs", 1) == 1


def measure(bench: str) -> None:
    torch = importlib.import_module("torch")
    few = [f"batched_{method}_few" for method in ("lu", "cholesky", "qr")]
    cases = ",".join([*TITLES, *few, "batched_qr_tall", "batched_least_squares"])
    report = subprocess.check_output([bench, "--json", "--case", cases], text=True)
    for line in map(json.loads, report.splitlines()):
        if is_plotted(line):
            line["pytorch_ms"] = round(median_ms(torch, pytorch_call(torch, line)), 5)
            line["pytorch"] = torch.__version__
        print(json.dumps(line), flush=True)


def plot(report: Path, picture: Path) -> None:
    pyplot = importlib.import_module("matplotlib.pyplot")
    lines = list(filter(is_plotted, map(json.loads, report.read_text().splitlines())))
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "linalgd", "font.size": 10})
    figure, grid = pyplot.subplots(
        2, len(TITLES), figsize=(13, 6.4), sharex=True, sharey=True, layout="constrained"
    )
    for row, dtype in zip(grid, ("f32", "f64"), strict=True):
        for axes, (case, title) in zip(row, TITLES.items(), strict=True):
            points = [line for line in lines if (line["case"], line["dtype"]) == (case, dtype)]
            sizes = [point["n"] for point in points]
            for key, label, colour, style in SERIES:
                times = [point[key] for point in points]
                axes.loglog(sizes, times, style, color=colour, label=label, marker=".")
            axes.set_title(f"{title}, {dtype}")
            axes.set_xticks([4, 8, 16, 32, 64, 128, 256, 512])
            axes.xaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.grid(alpha=0.3)
        row[0].set_ylabel("ms per batch (lower is better)")
    figure.supxlabel(f"n, in batches of min(2²⁰, 2²⁶ / n²) matrices, on one {lines[0]['device']}")
    figure.legend(*grid[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(picture, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("measure").add_argument("bench")
    plotting = commands.add_parser("plot")
    plotting.add_argument("report", type=Path)
    plotting.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "measure":
        measure(arguments.bench)
    else:
        plot(arguments.report, arguments.picture)


if __name__ == "__main__":
    main()
