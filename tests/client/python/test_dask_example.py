import contextlib

import dask.array as da
import distributed
import numpy as np
import pytest
from dask import delayed
from numpy.testing import assert_allclose

import dask_batches
import linalgd
from refusals import refused
from servers import ROOT, TIMEOUT_SECONDS, Server, eventually, run_python


@pytest.fixture
def replicas():
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Server("--memory-limit", "8MiB")) for _ in range(3)]


@pytest.fixture(scope="module")
def dask():
    """A scheduler and two worker processes."""
    with (
        pytest.MonkeyPatch.context() as patch,
        contextlib.ExitStack() as stack,
    ):
        patch.setenv("PYTHONPATH", f"{ROOT / 'client/python'}:{ROOT / 'examples'}")
        cluster = distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        )
        yield stack.enter_context(distributed.Client(stack.enter_context(cluster)))


def test_a_batch_too_large_for_a_replica_is_solved_though_one_is_killed(dask, replicas):
    addresses = [replica.address for replica in replicas]
    a, b = dask_batches.make_data(3600, 32, block=60)
    whole = a.compute(scheduler="synchronous")
    with refused("RESOURCE_EXHAUSTED", "limit"):
        dask_batches.solve_on(addresses[0], whole, whole[..., :1])

    # The last blocks depend on a task that waits, so the job cannot end before the kill. If they
    # waited themselves, they could take all the workers' threads.
    killed = delayed(distributed.Event("killed").wait)(2 * TIMEOUT_SECONDS)
    late = b[3240:] * da.from_delayed(killed, shape=(), dtype=bool)
    job = dask.compute(dask_batches.solve(a, da.concatenate([b[:3240], late]), addresses))
    eventually(lambda: all(replica.status().computing_seconds > 0 for replica in replicas))
    replicas[1].kill()
    distributed.Event("killed").set()
    expected = np.linalg.solve(whole, b.compute(scheduler="synchronous"))
    assert_allclose(job.result(2 * TIMEOUT_SECONDS), expected, atol=1e-13)


def test_a_block_moves_on_when_its_session_is_lost_but_not_when_it_is_singular(
    replicas, monkeypatch
):
    factorize, used = linalgd.Session.factorize, []

    def kill_the_first(session, *arguments):
        used.append(session.address)
        if len(used) == 1:
            replicas[2].kill()
        return factorize(session, *arguments)

    monkeypatch.setattr(linalgd.Session, "factorize", kill_the_first)
    addresses = [replica.address for replica in replicas]
    a, b = 2 * np.eye(2)[None], np.ones((1, 2, 1))
    assert_allclose(dask_batches.solve_block(a, b, addresses, (2, 0, 0)), b / 2)
    with pytest.raises(linalgd.LinAlgError):
        dask_batches.solve_block(0 * a, b, addresses, (1, 0, 0))
    assert used == [addresses[2], addresses[0], addresses[1]]


def test_the_example_runs_as_a_program(dask, replicas):
    output = run_python(
        ROOT / "examples/dask_batches.py",
        *(replica.address for replica in replicas),
        *("--scheduler", dask.scheduler.address, "--count", 250, "--block", 60),
    )
    assert "solved 250 systems" in output
    assert float(output.split()[-1]) < 1e-12
