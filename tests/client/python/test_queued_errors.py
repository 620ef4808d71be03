"""Who hears of a failure in queued work, what they hear, and what it leaves behind."""

import gc
import inspect
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linalgd
from linalgd.v1 import service_pb2, types_pb2
from refusals import refused
from servers import Server


def singular_solve(s):
    return s.factorize(np.zeros((2, 2)), "lu").solve(np.ones(2))


@pytest.fixture
def other():
    """Runs a function in one other thread, which lives on."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


@pytest.mark.parametrize("count", [3, 20_000])
def test_an_error_gives_the_line_and_counts_what_was_skipped(s, count):
    x, f = s.full(2, 1.0), s.factorize(np.zeros((2, 2)), "lu")
    line = inspect.currentframe().f_lineno + 1
    f.solve(x)
    for _ in range(count):
        np.sqrt(x)
    with refused("FAILED_PRECONDITION", f"{__file__}:{line}); {count} later ops were skipped"):
        s.synchronize()


def test_a_failed_or_skipped_result_repeats_its_cause(s):
    failed = singular_solve(s)
    skipped = s.zeros(1 << 20)
    with pytest.raises(linalgd.LinAlgError):
        s.synchronize()
    for read in (failed.numpy, failed.numpy, skipped.numpy, lambda: (failed * 2 + 1).numpy()):
        with refused("NOT_FOUND", "the matrix is singular") as caught:
            read()
        assert isinstance(caught.value, linalgd.LinAlgError)
        assert "handle" not in caught.value.message


@pytest.mark.parametrize("culprit_waits_first", [True, False])
def test_each_thread_that_lost_work_is_told(s, other, culprit_waits_first):
    x = s.full(2, 1.0)
    other(singular_solve, s)
    x += 1

    def culprit():
        with pytest.raises(linalgd.LinAlgError):
            other(s.synchronize)

    def bystander():
        with refused("ABORTED", "was skipped, because another thread's op failed") as caught:
            x.numpy()
        assert not isinstance(caught.value, linalgd.LinAlgError)

    for wait in (culprit, bystander) if culprit_waits_first else (bystander, culprit):
        wait()
    other(s.synchronize)
    assert_array_equal(x.numpy(), [1, 1])


@pytest.mark.parametrize("size", [2, 1 << 18])
def test_a_thread_that_lost_nothing_is_not_told(s, other, size):
    x, y = s.full(size, 1.0), s.full(2, 1.0)
    other(singular_solve, s)
    assert_array_equal(x.numpy(), np.ones(size))
    s.synchronize()
    # The other thread has not heard yet, so its work is still skipped.
    other(y.scal, 2)
    with refused("FAILED_PRECONDITION", "1 later op was skipped"):
        other(s.synchronize)
    assert_array_equal(y.numpy(), [1, 1])


def test_an_array_that_missed_another_threads_write_is_not_read_in_silence(s, other):
    x = s.full(2, 1.0)
    other(singular_solve, s)
    other(x.scal, 2)
    with refused("ABORTED", "singular"):
        x.numpy()
    with pytest.raises(linalgd.LinAlgError):
        other(s.synchronize)


def test_synchronize_reports_for_a_thread_that_has_ended(s):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(singular_solve, s)
    with pytest.raises(linalgd.LinAlgError):
        s.synchronize()


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize(
    "fail",
    [
        lambda s: s.zeros(64 << 20, np.uint8).numpy(),
        lambda s: singular_solve(s).numpy(),
        lambda s: s.attach("none"),
        lambda s: s.zeros(2)[5],
    ],
)
def test_a_caught_error_holds_no_array(fail):
    def attempt(s):
        held = s.zeros(40 << 20, np.uint8)
        fail(s)
        return held

    with Server("--memory-limit", "64MiB") as server, linalgd.connect(server.address) as s:
        with pytest.raises(linalgd.Error):
            attempt(s)
        s.synchronize()
        assert server.status().memory_used_bytes == 0


class Refuser(grpc.GenericRpcHandler):
    """Opens sessions, and ends every op stream in one way."""

    def __init__(self, code, words, reason):
        self.code, self.words, self.streams = code, words, 0
        # CANCELLED stands for a proxy's reset, which has replaced the status of these details.
        sent = grpc.StatusCode.NOT_FOUND if code == grpc.StatusCode.CANCELLED else code
        self.details = types_pb2.Error(code=sent.value[0], reason=reason).SerializeToString()

    def service(self, call):
        def answer(requests, context):
            if call.method.endswith("StreamOps"):
                self.streams += 1
                context.set_trailing_metadata([("linalgd-error-bin", self.details)])
                context.abort(self.code, self.words)
            next(requests)
            yield service_pb2.OpenSessionResponse(lease_ms=60_000).SerializeToString()

        return grpc.stream_stream_rpc_method_handler(answer)


@pytest.mark.parametrize(
    ("code", "words", "reason", "lost"),
    [
        ("UNAVAILABLE", "other words", types_pb2.REASON_SESSION_LOST, True),
        ("UNAVAILABLE", "other words", types_pb2.REASON_UNKNOWN_SESSION, True),
        ("UNAVAILABLE", "the session is gone: so says 0.1.0", types_pb2.REASON_UNSPECIFIED, True),
        ("UNAVAILABLE", "other words", types_pb2.REASON_UNSPECIFIED, False),
        ("ABORTED", "other words", types_pb2.REASON_UNSPECIFIED, False),
        ("CANCELLED", "Stream removed", types_pb2.REASON_UNKNOWN_SESSION, False),
    ],
)
def test_retries_go_by_the_reason(code, words, reason, lost):
    refuser = Refuser(grpc.StatusCode[code], words, reason)
    with ThreadPoolExecutor(4) as pool:
        server = grpc.server(pool, [refuser])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            with pytest.raises(linalgd.Error) as caught:
                linalgd.connect(f"127.0.0.1:{port}", timeout=1)
        finally:
            server.stop(None).wait()
    assert isinstance(caught.value, linalgd.SessionLost) == lost
    assert caught.value.code.name == (code if lost else "DEADLINE_EXCEEDED")
    assert (refuser.streams == 1) == lost
