"""What a recording refuses, and how it lives beside sessions and threads."""

import concurrent.futures
import gc
import math

import numpy as np
import pytest
from calls import counted

import linalgd
import linalgd.array_api as xp
from refusals import refused
from servers import eventually

LOOKS = [
    lambda x, t: bool(x[0] > 0),
    lambda x, t: float(x.sum()),
    lambda x, t: x.numpy(),
    lambda x, t: np.asarray(x),
    lambda x, t: x[x > 0],
    lambda x, t: np.unique(x),
    lambda x, t: x[: x.argmax()],
    lambda x, t: xp.zeros(x.argmax()),
    lambda x, t: x.device.factorize(xp.eye(2), "lu").info,
    lambda x, t: x if t > 0 else -x,
    lambda x, t: math.sqrt(t),
    lambda x, t: x.device.factorize(xp.eye(2), "qr", tolerance=t),
]


@pytest.mark.parametrize("look", LOOKS)
def test_looking_at_a_value_names_the_line(s, look):
    place = f"{__file__}:{look.__code__.co_firstlineno}"
    with refused("FAILED_PRECONDITION", f"{place}, while recording <lambda>: this looks at"):
        linalgd.compile(look)(s.zeros(3), 0.5)


def test_what_is_no_computation_is_refused(s):
    program = linalgd.compile(lambda x: x + 1).record(1.0)
    for function in (lambda x: s.publish("a", x), lambda x: s.attach("a"), program):
        with refused("FAILED_PRECONDITION", "cannot be recorded"):
            linalgd.compile(function)(s.zeros(()))


def test_what_leaks_from_a_recording_cannot_be_used(s):
    leaked, x = [], s.zeros((2, 2))
    linalgd.compile(lambda a: leaked.extend([a + 1, s.factorize(a, "lu")]))(x)
    array, factor = leaked
    uses = [
        array.numpy,
        lambda: x + array,
        lambda: array.T * x,
        lambda: factor.solve(x),
        lambda: s.publish("leaked", array),
        lambda: linalgd.compile(lambda a, b: a + b)(x, array),
        lambda: linalgd.compile(lambda a: a + array)(x),
        lambda: linalgd.compile(lambda a: array)(x),
    ]
    for use in uses:
        with refused("FAILED_PRECONDITION", "made while <lambda> was recorded"):
            use()


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_leaves_the_session_as_it_was(s, error):
    x, rng, errors = s.zeros(3), s.rng(1), [error]

    @linalgd.compile
    def f(x):
        x += rng.random(3)
        if errors:
            raise errors.pop()

    with pytest.raises(error):
        f(x)
    assert not x.any()
    f(x)
    assert x.tolist() == s.rng(1).random(3).tolist()


def test_an_earlier_failure_does_not_spoil_a_recording(s):
    f = linalgd.compile(lambda x: x + np.ones(3))
    x = s.zeros(3)
    s.factorize(np.zeros((2, 2)), "lu").solve(np.ones(2))
    with pytest.raises(linalgd.LinAlgError):
        f(x)
    assert f(x).tolist() == [1, 1, 1]


def test_other_threads_are_not_recorded(s):
    count, double = s.zeros(()), linalgd.compile(lambda x: 2 * x)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:

        @linalgd.compile
        def f(x):
            assert pool.submit(lambda: float(double(count.__iadd__(1)))).result() == 2
            with refused("FAILED_PRECONDITION", "in another thread"):
                pool.submit(lambda: count + x).result()
            return x + count

        assert [float(f(1.0)), float(f(2.0)), float(count)] == [2, 3, 1]


def test_another_thread_hears_of_a_write_that_a_call_left_undone(s):
    held = s.zeros(2)

    @linalgd.compile
    def f(a, x):
        x[...] = held[...] = s.factorize(a, "lu").solve(np.ones(2))

    x = s.zeros(2)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for written in (x, held):
            f(np.zeros((2, 2)), x)
            pool.submit(s.synchronize).result()
            with refused("ABORTED", "another thread's op failed"):
                pool.submit(written.numpy).result()
            with pytest.raises(linalgd.LinAlgError):
                s.synchronize()


def test_each_session_has_its_own_recordings(server, s):
    f = counted(lambda x: x + xp.ones(2))
    other = linalgd.connect(server.address)
    for session in (s, other, s, other):
        assert f(session.zeros(2)).device is session
    assert len(f.runs) == 2
    foreign = other.zeros(2)
    for use in (lambda x: x + foreign, lambda x: other.zeros(2), lambda x: foreign):
        with refused("NOT_FOUND", "another session"):
            linalgd.compile(use)(s.zeros(2))
    other.close()
    with refused("FAILED_PRECONDITION", "closed"):
        f(foreign)


def test_with_host_arguments_the_session_is_that_of_what_it_holds(server, s):
    other = linalgd.connect(server.address)
    weights = other.full(2, 3.0)
    f = counted(lambda x: xp.sqrt(x) * weights)
    for _ in range(3):
        result = f(np.full(2, 4.0))
        assert (result.device, result.tolist()) == (other, [6, 6])
    assert len(f.runs) == 2
    assert linalgd.compile(lambda x: x + 1)(1.0).device is s
    other.close()


def test_recordings_keep_no_session_and_no_memory(own_server):
    f = linalgd.compile(lambda x, _: x + np.arange(1000.0) + x.device.rng(0).random(1000))
    gc.disable()
    try:
        s = linalgd.connect(own_server.address)
        # Without a `with`, the newest session takes host arguments.
        assert f(np.zeros(1000), None).device is s
        del s
        eventually(lambda: own_server.status().sessions == 0)

        with linalgd.connect(own_server.address) as s:
            f(s.zeros(1000), s.rng()).numpy()
            assert own_server.status().memory_used_bytes > 0
            del f
            eventually(lambda: own_server.status().memory_used_bytes == 0)
    finally:
        gc.enable()


def test_a_constant_that_a_loop_uses_is_held_once(own_server):
    host = np.ones((300, 300))
    f = linalgd.compile(lambda x: sum(host @ x for _ in range(20)))
    with linalgd.connect(own_server.address):
        assert float(f(np.ones(300))[0]) == 20 * 300
        assert host.nbytes <= own_server.status().memory_used_bytes < 2 * host.nbytes


def test_a_program_that_is_too_long_for_a_message_is_refused(s, monkeypatch):
    monkeypatch.setattr("linalgd._programs._trace._MAX_PROGRAM_BYTES", 1000)
    with refused("RESOURCE_EXHAUSTED", "too long to compile"):
        linalgd.compile(lambda x: sum([x] * 100))(s.zeros(1))
