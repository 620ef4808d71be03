"""The normals of a point cloud from its neighbours' indices, as one batch of 3 x 3 eigenproblems.

python examples/point_cloud_normals.py [--local] [--side N]
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import linalgd
import linalgd.array_api as xp

Floats = NDArray[np.float64]
Indices = NDArray[np.int32]


def normals(s: linalgd.Session, points: Floats, neighbours: Indices) -> linalgd.Array:
    """For each point, the direction in which its neighbours spread least, turned upwards."""
    patches = s.asarray(points)[neighbours]
    patches -= patches.mean(axis=1, keepdims=True)
    least = xp.linalg.eigh(patches.mT @ patches).eigenvectors[..., 0]
    return least * xp.copysign(1.0, least[:, 2:])


def make_data(side: int) -> tuple[Floats, Indices, Floats]:
    """A scan of rolling terrain on a jittered grid, nine neighbours each, and the true normals."""
    grid = np.indices((side, side)).reshape(2, -1)
    x, y = (grid + np.random.default_rng(0).uniform(-0.3, 0.3, grid.shape)) * (6 / side)
    points = np.stack([x, y, np.sin(x) * np.cos(y)], axis=1)
    rows, columns = np.clip(grid, 1, side - 2)[..., None] + np.indices((3, 3)).reshape(2, 1, 9) - 1
    truth = np.stack([-np.cos(x) * np.cos(y), np.sin(x) * np.sin(y), np.ones_like(x)], axis=1)
    truth /= np.linalg.norm(truth, axis=1, keepdims=True)
    return points, (rows * side + columns).astype(np.int32), truth


def main() -> None:
    parser = argparse.ArgumentParser(description="The normals of a point cloud on linalgd.")
    parser.add_argument("--local", action="store_true", help="start a private server")
    parser.add_argument("--side", type=int, default=1000, help="the square root of the points")
    arguments = parser.parse_args()
    points, neighbours, truth = make_data(arguments.side)

    with linalgd.local() if arguments.local else linalgd.connect() as s:
        cosines = xp.clip(xp.vecdot(normals(s, points, neighbours), truth), -1, 1)
        error = np.median(np.degrees(xp.acos(cosines)))
        print(f"{len(points)} normals on {s.device_name}: median error {error:.2f} degrees")


if __name__ == "__main__":
    main()
