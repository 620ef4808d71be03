"""The benchmark's jobs, at small sizes."""

import functools
import runpy

import pytest

import linalgd
from servers import ROOT

BENCHMARK = runpy.run_path(str(ROOT / "client/python/benchmarks/jobs.py"))


@pytest.mark.parametrize("job", BENCHMARK["jobs"](small=True), ids=lambda job: job.name)
def test_a_job_agrees_with_numpy_compiled_and_not(s, job):
    data = job.data()
    expected = pytest.approx(job.run(BENCHMARK["NUMPY"], *data), rel=1e-8)
    plain = functools.partial(job.run, BENCHMARK["remote"](s))
    compiled = linalgd.compile(plain)
    for function in (plain, compiled, compiled):
        assert float(function(*map(s.asarray, data))) == expected
