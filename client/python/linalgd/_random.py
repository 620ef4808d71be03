"""Random numbers that are drawn on the server."""

import math
import os
import threading
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from linalgd import _devices, _dtypes, _ops, _rules
from linalgd._array import Array
from linalgd._errors import bad_type, bad_value
from linalgd._pipeline import Pipeline, this_thread
from linalgd._rules import ShapeLike
from linalgd._tables import DISTRIBUTIONS
from linalgd._view import View
from linalgd.v1 import ops_pb2


class Counter:
    """How many numbers a generator has drawn. Thread-safe."""

    def __init__(self, *, repeats: bool = False) -> None:
        """One that `repeats` gives the first numbers every time."""
        self.position = 0
        self._repeats = repeats
        self._lock = threading.Lock()

    def take(self, count: int) -> int:
        """The position of the first of so many numbers."""
        with self._lock:
            first = self.position
            self.position += 0 if self._repeats else count
        return first


class Generator:
    """Draws remote arrays, with the arguments of NumPy's Generator. Session.rng makes one.

    The numbers are Philox's, and depend on the seed and on how many were drawn before. They are not
    NumPy's for that seed, and not for secrets. No draw waits.
    """

    __module__ = "linalgd"

    def __init__(self, pipeline: Pipeline, seed: int | None) -> None:
        self._pipeline = pipeline
        fresh = int.from_bytes(os.urandom(8), "little")
        self._seed = fresh if seed is None else _rules.integer("rng: seed", seed)
        if not 0 <= self._seed < 2**64:
            raise bad_value(f"rng: seed must be at least 0 and below 2**64, not {seed}")
        self._counter = Counter()
        if seed is not None and this_thread.recording is not None:
            this_thread.recording.seeded.add(self._counter)

    def __repr__(self) -> str:
        return f"linalgd.Generator(seed={self._seed}, position={self._counter.position})"

    def __reduce__(self) -> NoReturn:
        raise bad_type("a generator lives in its session: pass a seed, and call rng there")

    def _draw(self, name: str, size: ShapeLike | None, dtype: DTypeLike, **ends: Any) -> Array:
        row, resolved = DISTRIBUTIONS[name], _dtypes.resolve(dtype)
        _rules.check_takes("random", "dtype", resolved, row.takes)
        shape = _rules.check_shape("random", () if size is None else _rules.integers("size", size))
        if this_thread.recording is None:
            position = self._counter.take(math.prod(shape))
        else:
            # Each call gives its own.
            position = 0
            this_thread.recording.accept(self._pipeline).draw(self._counter, math.prod(shape))
        fields = ops_pb2.RandomOp(
            distribution=row.wire,
            dtype=_dtypes.to_wire(resolved)[0],
            shape=shape,
            seed=self._seed,
            position=position,
            **ends,
        )
        op = ops_pb2.Op(random=fields)
        return Array(View(self._pipeline.create(op, op.random.output), resolved, shape))

    def random(self, size: ShapeLike | None = None, dtype: DTypeLike = np.float64) -> Array:
        """From 0 up to but not including 1, with the same bits on every device."""
        return self._draw("uniform", size, dtype)

    def standard_normal(
        self, size: ShapeLike | None = None, dtype: DTypeLike = np.float64
    ) -> Array:
        return self._draw("normal", size, dtype)

    def _affine(self, name: str, offset: Any, scale: Any, size: ShapeLike | None) -> Array:
        if size is None:
            size = _rules.broadcast(name, np.shape(offset), np.shape(scale))
        numbers = self._draw(name, size, np.float64)
        numbers *= scale
        numbers += offset
        return numbers

    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Array:
        if not isinstance(scale, Array) and np.any(np.less(scale, 0)):
            raise bad_value("normal: scale must not be negative")
        return self._affine("normal", loc, scale, size)

    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Array:
        return self._affine("uniform", low, np.subtract(high, low, dtype=np.float64), size)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        """From `low` up to `high`, or from 0 up to `low`, with the same bits on every device."""
        first = 0 if high is None else _rules.integer("integers: low", low)
        end = _rules.integer("integers: high", low if high is None else high)
        last = end if endpoint else end - 1
        if first > last:
            raise bad_value(f"integers: there are none from {first} up to {end}")
        resolved = _dtypes.resolve(dtype)
        _rules.check_takes("integers", "dtype", resolved, _dtypes.Kinds.BITS)
        least, most = (0, 1) if resolved.kind == "b" else _limits(resolved)
        if first < least or last > most:
            short = _dtypes.name(resolved)
            raise bad_value(f"integers: {first} to {last} is out of range for {short}")
        drawn = np.dtype(np.uint8) if resolved.kind == "b" else resolved
        ends = {"low": _dtypes.fill_value(first, drawn), "high": _dtypes.fill_value(last, drawn)}
        return self._draw("integers", size, drawn, **ends).astype(resolved, copy=False)

    def permutation(self, x: int | ArrayLike, axis: int = 0) -> Array:
        """The numbers below `x`, or a copy of the array `x`, in a random order along `axis`."""
        if np.ndim(x) == 0:
            keys = self.integers(2**64, size=_rules.integer("permutation: x", x), dtype=np.uint64)  # type: ignore[arg-type]
            return Array(_ops.sort(keys._view, 0, descending=False, indices=True))
        array = _devices.session_of(self._pipeline).asarray(x)
        along = _rules.axis("permutation", axis, array.shape)
        return array[(*[slice(None)] * along, self.permutation(array.shape[along]))]


def _limits(dtype: _dtypes.DType) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max
