"""Programs from `record`, in their session and published."""

import numpy as np
import pytest
from calls import assert_same
from google.protobuf import json_format

import linalgd
from linalgd.v1 import service_pb2
from refusals import refused

A = np.array([[2.0, 1.0], [1.0, 3.0]])


def test_a_program_takes_what_its_function_does(s):
    f = linalgd.compile(lambda x, n, *, scale: {"y": x[:n] * scale, "n": n})
    program = f.record(np.zeros(3, np.float32), 2, scale=1.0)
    assert isinstance(program, linalgd.Program)
    assert repr(program) == "linalgd.Program((f32 [3], f64 []) -> (f32 [2]))"
    result = program([1, 2, 3], 2, scale=2)
    assert_same(result["y"], np.float32([2, 4]))
    assert (result["n"], program.generation) == (2, None)
    for text, arguments in [
        ("recorded for 2, not 3", (np.zeros(3), 3)),
        ("in the form in which they were recorded", (np.zeros(3),)),
        ("argument 0 must be f32 [3], not f64 [4]", (np.zeros(4), 2)),
        ("argument 0 must be f32 [3], not f64 [3]", (s.zeros(3), 2)),
        ("argument 0 must be f32 [3], not c128 [3]", (np.zeros(3, complex), 2)),
    ]:
        with refused("INVALID_ARGUMENT", text):
            program(*arguments, scale=1.0)


def test_a_published_program_has_snapshots_and_outlives_its_session(server, s):
    with linalgd.connect(server.address) as own:
        factor, shift = own.factorize(A, "cholesky"), own.full(2, 10.0)
        predict = linalgd.compile(lambda b, t: (factor.solve(b) * t + shift, b[::-1]))
        generation = own.publish("predict", predict.record(np.zeros(2), 1.0))
        shift.fill(0)
        own.synchronize()
    attached = s.attach("predict")
    assert attached.generation == generation
    for b in ([3, 5], s.asarray([3.0, 5.0])):
        x, reverse = attached(b, 2.0)
        assert (x.tolist(), reverse.tolist()) == (pytest.approx([11.6, 12.8]), [5, 3])
    with refused("INVALID_ARGUMENT", "takes 2 arguments, not 1"):
        attached([3, 5])


def test_an_attached_program_writes_its_arguments_and_draws_anew(s):
    rng = s.rng(1)
    step = linalgd.compile(lambda x, by: (x.__iadd__(by), rng.random())[1])
    s.publish("step", {"step": step.record(np.zeros(2, np.int8), np.array(1, np.int8)), "a": A})
    attached, x = s.attach("step")["step"], s.zeros(2, np.int8)
    assert float(attached(x, 1)) != float(attached(x, 2))
    assert x.tolist() == [3, 3]
    with refused("INVALID_ARGUMENT", "out of range for i8"):
        attached(x, np.array(300))


def test_what_cannot_be_published_is_refused(s):
    total = s.zeros(())
    accumulate = linalgd.compile(lambda x: total.__iadd__(x))
    with refused("INVALID_ARGUMENT", "pass its record(example)"):
        s.publish("total", accumulate)
    with pytest.raises(linalgd.Error, match="writes"):
        s.publish("total", accumulate.record(1.0))


def test_bare_stubs_call_a_program_in_one_run(server, s):
    predict = linalgd.compile(lambda b: np.linalg.solve(s.asarray(A), b) + 1)
    s.publish("bare program", predict.record(np.zeros(2)))
    b = {"array": {"tensor": {"shape": [2], "values": [3, 5]}}}
    ops = [
        {"attach": {"name": "bare program", "members": [{"new_handle": 1}]}},
        {"call": {"program": 1, "arguments": [b]}},
    ]
    response = server.call("Run", json_format.ParseDict({"ops": ops}, service_pb2.RunRequest()))
    assert list(response.results[1].results[0].tensor.values) == pytest.approx([1.8, 2.4])
