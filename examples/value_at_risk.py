"""A portfolio's value at risk by Monte Carlo. The scenarios never leave the server.

python examples/value_at_risk.py [--local] [--scenarios N]
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import linalgd

Floats = NDArray[np.float64]


def value_at_risk(
    s: linalgd.Session, holdings: Floats, covariance: Floats, scenarios: int, level: float = 0.99
) -> float:
    """The loss that is exceeded in 1 - `level` of the scenarios, for normal log returns."""
    factor = np.linalg.cholesky(s.asarray(covariance))
    returns = s.rng(0).standard_normal((scenarios, len(holdings))) @ factor.T
    losses = -(np.expm1(returns) @ holdings)
    # This is the only download.
    return float(np.quantile(losses, level))


def make_data(assets: int) -> tuple[Floats, Floats]:
    """The money in each asset, and the covariance of daily returns that share three factors."""
    random = np.random.default_rng(0)
    loadings = random.uniform(0, 0.01, (assets, 3))
    covariance = loadings @ loadings.T + np.diag(random.uniform(0.005, 0.02, assets) ** 2)
    return random.uniform(1e4, 1e5, assets), covariance


def main() -> None:
    parser = argparse.ArgumentParser(description="A value at risk on linalgd.")
    parser.add_argument("--local", action="store_true", help="start a private server")
    parser.add_argument("--scenarios", type=int, default=1_000_000)
    arguments = parser.parse_args()
    holdings, covariance = make_data(20)

    with linalgd.local() if arguments.local else linalgd.connect() as s:
        loss = value_at_risk(s, holdings, covariance, arguments.scenarios)
        print(f"drew {arguments.scenarios} scenarios on {s.device_name}")
    print(f"one-day 99% value at risk: {loss:,.0f} of {holdings.sum():,.0f}")


if __name__ == "__main__":
    main()
