import numpy as np

import linalgd


def counted(function):
    """`function` compiled. Its `runs` has a member for each time that its Python ran."""
    runs = []

    def run(*arguments, **options):
        runs.append(None)
        return function(*arguments, **options)

    compiled = linalgd.compile(run)
    compiled.runs = runs
    return compiled


def assert_same(actual, expected):
    """To the bit, but for the signs and payloads of NaNs."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert repr(actual.tolist()) == repr(expected.tolist())
