"""A web service whose model lives on linalgd, on any number of replicas that share a store.

It keeps no session, so a replica's restart fails no request, and a new model needs no restart.

    python examples/fastapi_service.py    # fits the model and publishes it
    uvicorn --app-dir examples fastapi_service:app
    curl localhost:8000/predict --json '{"point": [0.2, 0.7]}'
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

import numpy as np
from fastapi import Body, FastAPI, Request
from fastapi.responses import JSONResponse
from numpy.typing import NDArray
from pydantic import FiniteFloat

import linalgd
import linalgd.aio

Floats = NDArray[np.float64]
Vector = Annotated[list[FiniteFloat], Body(embed=True)]

NAME = "examples/fastapi_service"
NOISE_VARIANCE = 0.01
HTTP_STATUS = {"INVALID_ARGUMENT": 422, "DEADLINE_EXCEEDED": 504}

# One client serves all requests. Its server is the one at LINALGD_ADDRESS.
client = linalgd.aio.connect(timeout=10.0)


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with client:
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/predict")
async def predict(point: Vector) -> dict[str, float]:
    """The Gaussian process at a point of the unit square."""
    mean, variance = await client.call(NAME, point, key="predict")
    return {"mean": float(mean), "variance": float(variance)}


@app.post("/weights")
async def weights(values: Vector) -> list[float]:
    """The weights that the model would have for other values at its points."""
    solution = await client.solve(NAME, values, key="factor")
    return list(solution)


@app.exception_handler(linalgd.Error)
async def refuse(_: Request, error: linalgd.Error) -> JSONResponse:
    return JSONResponse({"detail": error.message}, HTTP_STATUS.get(error.code.name, 503))


def kernel(a: Any, b: Any) -> Any:
    return np.exp(-8 * ((a - b) ** 2).sum(axis=-1))


def publish(s: linalgd.Session, x: Floats, y: Floats) -> int:
    """Fits the values `y` at the points `x`, and returns the model's generation."""
    points = s.asarray(x)
    k = kernel(points[:, None], points) + NOISE_VARIANCE * s.eye(len(x))
    factor = s.factorize(k, "cholesky")
    fitted = factor.solve(y)

    @linalgd.compile
    def posterior(point: linalgd.Array) -> tuple[linalgd.Array, linalgd.Array]:
        cross = kernel(points, point)
        return fitted @ cross, 1 - cross @ factor.solve(cross)

    return s.publish(NAME, {"factor": factor, "predict": posterior.record(points[0])})


def make_data(n: int) -> tuple[Floats, Floats]:
    x = np.random.default_rng(0).random((n, 2))
    return x, np.sin(6 * x[:, 0]) * np.cos(4 * x[:, 1])


if __name__ == "__main__":
    with linalgd.connect() as session:
        print(f"published generation {publish(session, *make_data(500))} of {NAME}")
