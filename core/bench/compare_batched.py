"""Runs linalg-bench's batched cases, times PyTorch on the same problems, and reports on both.

compare_batched.py measure build/bin/linalg-bench > batched.jsonl     # needs PyTorch and a GPU
compare_batched.py report batched.jsonl docs/batched.svg > tables.md  # needs Matplotlib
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
Series = tuple[str, str, str, str]
SERIES: list[Series] = [
    ("pytorch_ms", "PyTorch", "#e69f00", "-"),
    ("baseline_ms", "cuBLAS, cuSOLVER", "#009e73", "-"),
    ("ms", "linalgd", "#0050a0", "-"),
    ("copy_ms", "one copy of the matrices", "#777777", "--"),
]
# The orders over which speed-ups are averaged.
FACTOR_RANGES = [(3, 4, 6, 8, 12, 16, 24, 32), (48, 64, 96, 128), (256, 512)]
SOLVE_RANGE = (4, 8, 16, 32, 64, 128)
DTYPES = ("f32", "f64")


def pytorch_call(torch: Any, line: Line) -> Callable[[], object]:
    """PyTorch's call for the problem of `line`, on input of the kind that linalg-bench makes."""
    count, n = line["count"], line["n"]
    dtype = {"f32": torch.float32, "f64": torch.float64}[line["dtype"]]
    like = {"dtype": dtype, "device": "cuda"}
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
    few = [f"batched_{method}_few" for method in ("lu", "cholesky", "qr")]
    cases = ",".join([*TITLES, *few, "batched_qr_tall", "batched_least_squares"])
    command = [bench, "--json", "--case", cases]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        torch = importlib.import_module("torch")
        report, _ = process.communicate()
    for line in map(json.loads, report.splitlines()):
        if is_plotted(line):
            line["pytorch_ms"] = round(median_ms(torch, pytorch_call(torch, line)), 5)
            line["pytorch"] = torch.__version__
        print(json.dumps(line), flush=True)
    if process.returncode != 0:
        raise SystemExit(f"{bench} failed with status {process.returncode}")


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(cells), "|")
    print()


def print_means(lines: list[Line]) -> None:
    rows = []
    for case, title in TITLES.items():
        for sizes in [SOLVE_RANGE] if case.endswith("solve") else FACTOR_RANGES:
            means = [
                statistics.geometric_mean(
                    line[key] / line["ms"]
                    for line in lines
                    if (line["case"], line["dtype"]) == (case, dtype) and line["n"] in sizes
                )
                for key in ("baseline_ms", "pytorch_ms")
                for dtype in DTYPES
            ]
            rows.append([title, f"{sizes[0]} to {sizes[-1]}", *(f"{mean:.1f}" for mean in means)])
    print("Speed-ups, as geometric means:\n")
    rivals = [f"over {rival}, {dtype}" for rival in ("the vendor", "PyTorch") for dtype in DTYPES]
    print_table(["", "n", *rivals], rows)


def print_times(lines: list[Line], dtype: str) -> None:
    cases = [case for case in TITLES if not case.endswith("solve")]
    by_size: dict[int, dict[str, Line]] = {}
    for line in lines:
        if line["dtype"] == dtype and line["case"] in cases:
            by_size.setdefault(line["n"], {})[line["case"]] = line
    rows = []
    for n, found in by_size.items():
        times = [found[case][key] for case in cases for key in ("ms", "baseline_ms", "pytorch_ms")]
        copy = found[cases[0]]["copy_ms"]
        rows.append([str(n), *(f"{ms:.3g}" if ms < 999 else f"{ms:.0f}" for ms in [copy, *times])])
    print(f"{dtype}, in ms:\n")
    names = [name for case in cases for name in (f"**{TITLES[case]}**", "vendor", "PyTorch")]
    print_table(["n", "copy", *names], rows)


def print_losses(lines: list[Line]) -> None:
    rows = []
    for line in lines:
        rivals = {line["baseline"]: line["baseline_ms"], "PyTorch": line.get("pytorch_ms")}
        problem = ", ".join(f"{k} = {line[k]}" for k in ("m", "n", "rhs", "count") if k in line)
        rows += [
            [f"`{line['case']}`", line["dtype"], problem, f"{line['ms']:.3g}", rival, f"{ms:.3g}"]
            for rival, ms in rivals.items()
            if ms is not None and ms < line["ms"]
        ]
    print(f"Of {len(lines)} problems, these are solved faster elsewhere:\n")
    print_table(["case", "dtype", "problem", "ms", "by", "ms"], rows)


def plot(
    lines: list[Line], picture: Path, titles: dict[str, str], series: list[Series], count: str
) -> None:
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "linalgd", "font.size": 10})
    figure, grid = pyplot.subplots(
        2,
        len(titles),
        figsize=(max(8, 2.6 * len(titles)), 6.4),
        sharex=True,
        sharey=True,
        layout="constrained",
    )
    for row, dtype in zip(grid, DTYPES, strict=True):
        for axes, (case, title) in zip(row, titles.items(), strict=True):
            points = [line for line in lines if (line["case"], line["dtype"]) == (case, dtype)]
            sizes = [point["n"] for point in points]
            for key, label, colour, style in series:
                times = [point[key] for point in points]
                axes.loglog(sizes, times, style, color=colour, label=label, marker=".")
            axes.set_title(f"{title}, {dtype}")
            axes.set_xticks([n for n in (4, 8, 16, 32, 64, 128, 512) if n <= max(sizes)])
            axes.xaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.grid(alpha=0.3)
        row[0].set_ylabel("ms per batch (lower is better)")
    figure.supxlabel(f"n, in batches of {count} matrices, on one {lines[0]['device']}")
    figure.legend(
        *grid[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=len(series)
    )
    figure.savefig(picture, metadata={"Date": None})


def report(measured: Path, picture: Path) -> None:
    lines = list(map(json.loads, measured.read_text().splitlines()))
    plotted = list(filter(is_plotted, lines))
    plot(plotted, picture, TITLES, SERIES, "min(2²⁰, 2²⁶ / n²)")
    print_means(plotted)
    for dtype in DTYPES:
        print_times(plotted, dtype)
    print_losses(lines)


def main(
    usage: str | None, measure: Callable[[str], None], report: Callable[[Path, Path], None]
) -> None:
    parser = argparse.ArgumentParser(
        description=usage, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("measure").add_argument("bench")
    reporting = commands.add_parser("report")
    reporting.add_argument("measured", type=Path)
    reporting.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "measure":
        measure(arguments.bench)
    else:
        report(arguments.measured, arguments.picture)


if __name__ == "__main__":
    main(__doc__, measure, report)
