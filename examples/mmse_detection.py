"""MMSE detection for many MIMO channels at once, as one batch of complex Cholesky solves.

python examples/mmse_detection.py [--local] [--count N] [--snr DECIBELS]
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import linalgd
import linalgd.array_api as xp

Complexes = NDArray[np.complex64]

ANTENNAS = 8
USERS = 4


def estimate(
    s: linalgd.Session, channels: Complexes, received: Complexes, noise_variance: float
) -> linalgd.Array:
    """For each channel H and what came through it, y: (H^H H + noise I)^-1 H^H y."""
    h = s.asarray(channels)
    adjoint = xp.conj(h).mT
    gram = adjoint @ h + noise_variance * xp.eye(h.shape[-1], dtype=h.dtype, device=s)
    return s.factorize(gram, "cholesky").solve(adjoint @ received[..., None])[..., 0]


def make_data(count: int, noise_variance: float) -> tuple[Complexes, Complexes, Complexes]:
    """Channels with Rayleigh fading, the QPSK symbols that were sent, and what was received."""
    rng = np.random.default_rng(0)

    def gaussian(*shape: int) -> Complexes:
        parts = rng.normal(scale=0.5**0.5, size=(2, *shape))
        return np.asarray(parts[0] + 1j * parts[1], np.complex64)

    channels = gaussian(count, ANTENNAS, USERS)
    sent = np.exp(0.5j * np.pi * (rng.integers(4, size=(count, USERS)) + 0.5)).astype(np.complex64)
    noise = noise_variance**0.5 * gaussian(count, ANTENNAS)
    return channels, sent, (channels @ sent[..., None])[..., 0] + noise


def main() -> None:
    parser = argparse.ArgumentParser(description="MMSE detection on linalgd.")
    parser.add_argument("--local", action="store_true", help="start a private server")
    parser.add_argument("--count", type=int, default=200_000, help="the number of channels")
    parser.add_argument("--snr", type=float, default=3, help="of each user, in decibels")
    arguments = parser.parse_args()
    noise_variance = 10 ** (-arguments.snr / 10)
    channels, sent, received = make_data(arguments.count, noise_variance)

    with linalgd.local() if arguments.local else linalgd.connect() as s:
        x = estimate(s, channels, received, noise_variance)
        wrong = (x.real * sent.real < 0) | (x.imag * sent.imag < 0)
        share = int(wrong.sum()) / sent.size
        print(f"{sent.size} symbols on {s.device_name}: {share:.1%} wrong")


if __name__ == "__main__":
    main()
