"""Runs tests/cases/cases.txt, which describes its own format, through the Python client."""

import operator
import re

import numpy as np
import pytest

import linalgd
from linalgd._tables import REDUCTIONS
from refusals import refused
from servers import ROOT

LINES = (ROOT / "tests/cases/cases.txt").read_text().splitlines()


def parse_type(text):
    kind, size, extents = re.fullmatch(r"([a-z]+)(\d*)\[(.*)\]", text).groups()
    dtype = {"opaque": f"V{size}", "bool": "?"}.get(kind) or f"{kind}{int(size) // 8}"
    return tuple(int(extent) for extent in extents.split(",") if extent), np.dtype(dtype)


def on_factorization(s, op, a, b, options):
    if "singular" not in options:
        a.diagonal(axis1=-2, axis2=-1).fill(1)
    tolerance = float(options["tolerance"]) if "tolerance" in options else None
    f = s.factorize(a, options["method"], tolerance=tolerance)
    flags = {name: name in options for name in ("vectors", "transpose", "allow_failed")}
    return {
        "info": lambda: f.info,
        "solve": lambda: f.solve(b, factor=options.get("factor"), **flags),
        "extract": lambda: f.extract(options["part"]),
        "logdet": lambda: f.logdet()[1],
        "rcond": f.rcond,
    }[op]()


def on_arrays(op, a, b, options):
    if op in REDUCTIONS:
        return getattr(a, op)(axis=int(options["axis"]) if "axis" in options else None)
    result = {
        "zeros": lambda: a,
        "fill": lambda: a.fill(float(options["value"])),
        "scal": lambda: a.scal(2),
        "assign": lambda: operator.setitem(a, ..., b),
        "add_to": lambda: operator.iadd(a, b),
        "copy": a.copy,
        "add": lambda: a + b,
        "exp": lambda: np.exp(a),
        "matmul": lambda: a @ b,
        "index": lambda: a[int(options["at"])],
        "transpose": lambda: a.mT,
        "diagonal": a.diagonal,
        "reshape": lambda: a.reshape(int(options["to"])),
    }[op]()
    return a if result is None else result


def run(s, other, text):
    op, *words = text.split()
    options = dict(word.split("=") for word in words if "=" in word)
    types = [parse_type(word) for word in words if "=" not in word]
    arrays = [s.zeros(*one) for one in types]
    if "foreign" in options:
        arrays[-1] = other.zeros(*types[-1])
    if "attached" in options:
        s.publish("case", arrays[0])
        arrays[0] = s.attach("case")
    if "method" in options:
        return on_factorization(s, op, arrays[0], arrays[-1], options)
    return on_arrays(op, arrays[0], arrays[-1], options)


@pytest.fixture(scope="module")
def other(server):
    with linalgd.connect(server.address) as session:
        yield session


@pytest.mark.parametrize("line", [line for line in LINES if line and not line.startswith("#")])
def test_case_has_its_outcome(s, other, line):
    text, outcome = line.split(" => ")
    if outcome.startswith("later "):
        run(s, other, text)
        with refused(*outcome.split(" ", 2)[1:]):
            s.synchronize()
    elif " " in outcome:
        with refused(*outcome.split(" ", 1)):
            run(s, other, text)
    else:
        result = run(s, other, text)
        assert (result.shape, result.dtype) == parse_type(outcome)
        assert np.asarray(result).shape == result.shape
