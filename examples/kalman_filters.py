"""One measurement update of 100,000 Kalman filters, each tracking a position and a velocity in 3D.

python examples/kalman_filters.py [--local] [--count 100000]
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import linalgd

Floats = NDArray[np.float64]

# The sensor sees the position, with this covariance of error.
H = np.eye(3, 6)
R = np.diag([0.04, 0.04, 0.25])


def update(s: linalgd.Session, x: linalgd.Array, p: linalgd.Array, z: Floats) -> None:
    """Updates the states x [count, 6] and their covariances p [count, 6, 6] with z [count, 3]."""
    hp = H @ p
    innovation = s.factorize(hp @ H.T + R, "cholesky")
    gain = innovation.solve(hp).mT
    x += (gain @ (z - x @ H.T)[..., None])[..., 0]
    p -= gain @ hp
    # Rounding must not let p drift from symmetry. An overlap like this one is safe.
    p += p.mT
    p.scal(0.5)


def make_data(count: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The true states, estimates of them, the estimates' covariances, and measurements."""
    random = np.random.default_rng(0)
    true = 100 * random.standard_normal((count, 6))
    roots = np.eye(6) + 0.3 * random.standard_normal((count, 6, 6))
    estimates = true + (roots @ random.standard_normal((count, 6, 1)))[..., 0]
    measurements = true @ H.T + random.standard_normal((count, 3)) @ np.sqrt(R)
    return true, estimates, roots @ roots.mT, measurements


def main() -> None:
    parser = argparse.ArgumentParser(description="A batch of Kalman filters on linalgd.")
    parser.add_argument("--local", action="store_true", help="start a private server")
    parser.add_argument("--count", type=int, default=100_000, help="the number of filters")
    arguments = parser.parse_args()
    true, estimates, covariances, measurements = make_data(arguments.count)

    with linalgd.local() if arguments.local else linalgd.connect() as s:
        x, p = s.asarray(estimates), s.asarray(covariances)
        update(s, x, p, measurements)
        updated = x.numpy()
        print(f"updated {len(x)} filters on {s.device_name}")

    before, after = (np.std((states - true) @ H.T) for states in (estimates, updated))
    print(f"error of position: {before:.3f} before, {after:.3f} after")


if __name__ == "__main__":
    main()
