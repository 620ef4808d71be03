"""What linalgd.aio takes, gives and refuses. test_aio_faults.py has its connections."""

import asyncio
import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import linalgd
import linalgd.aio
from event_loop import in_event_loop
from refusals import refused

A = np.array([[4.0, 1, 0], [2, 5, 1], [0, 1, 3]])
B = np.array([1.0, 2, 3])
X = np.linalg.solve(A, B)


@pytest.fixture
def client(server):
    return linalgd.aio.connect(server.address, timeout=60)


def outcome(function):
    try:
        return function()
    except linalgd.Error as error:
        return type(error), error.code


@settings(max_examples=60)
@given(
    method=st.sampled_from(["lu", "cholesky", "qr", "svd"]),
    dtype=st.sampled_from(["f4", "f8", "c8"]),
    batch=st.sampled_from([(), (2,)]),
    shape=st.sampled_from([(3,), (3, 1), (3, 0), (2, 3), (2, 3, 2), (4,), ()]),
    given_as=st.sampled_from(["f2", "f4", ">f8", "i8", "?", "c16", "list", "fortran"]),
    options=st.fixed_dictionaries(
        {},
        optional={
            "vectors": st.booleans(),
            "transpose": st.booleans(),
            "adjoint": st.booleans(),
            "factor": st.sampled_from(["L", "U", "R", "P"]),
        },
    ),
)
def test_a_solve_gives_the_bits_or_the_refusal_of_a_session(
    server, method, dtype, batch, shape, given_as, options
):
    b = np.random.default_rng(0).uniform(1, 9, shape)
    forms = {"list": b.tolist(), "fortran": b.copy("F")}
    b = forms[given_as] if given_as in forms else b.astype(given_as)

    async def solve():
        async with linalgd.aio.connect(server.address) as client:
            return await client.solve("aio", b, **options)

    with linalgd.connect(server.address) as s:
        a = A @ A.T + (1j * (A - A.T) if dtype == "c8" else 0)
        s.publish("aio", s.factorize(np.broadcast_to(a, (*batch, 3, 3)).astype(dtype), method))
        expected = outcome(lambda: s.attach("aio").solve(b, **options).numpy())
    actual = outcome(lambda: asyncio.run(solve()))
    if isinstance(expected, tuple):
        assert actual == expected
    else:
        assert_array_equal(actual, expected, strict=True)
        assert actual.flags.writeable


@in_event_loop
async def test_each_of_many_tasks_gets_its_own_answer_or_error(s, client):
    s.publish("aio", {"good": s.factorize(A, "lu"), "singular": s.factorize(0 * A, "lu")})
    # More than the server takes at once.
    requests = [
        client.solve("aio", i * B, key="good" if i % 100 else "singular") for i in range(1200)
    ]
    for i, answer in enumerate(await asyncio.gather(*requests, return_exceptions=True)):
        if i % 100:
            assert_allclose(answer, i * X)
        else:
            assert isinstance(answer, linalgd.LinAlgError)
    assert np.isnan(await client.solve("aio", B, key="singular", allow_failed=True)).all()


@in_event_loop
async def test_a_solve_follows_a_name_to_other_dtypes_shapes_and_keys(s, client):
    third = np.full(3, 1 / 3)
    for dtype in ("f4", "f8", "f4"):
        s.publish("aio", s.factorize(np.eye(3, dtype=dtype), "lu"))
        assert_array_equal(await client.solve("aio", third), third.astype(dtype), strict=True)
    s.publish("aio", s.factorize(np.eye(2), "lu"))
    assert_array_equal(await client.solve("aio", [1, 2]), [1, 2])
    s.publish("aio", {"new": s.factorize(A, "qr")})
    assert_allclose(await client.solve("aio", B, key="new"), X)
    s.unpublish("aio")
    with refused("NOT_FOUND", "nothing is published as 'aio'"):
        await client.solve("aio", B, key="new")


@in_event_loop
async def test_no_answer_mixes_the_dtypes_of_two_generations(s, client):
    factors = itertools.cycle([s.factorize(np.eye(1, dtype=dtype), "lu") for dtype in ("f4", "f8")])
    s.publish("aio", next(factors))

    async def solve():
        for _ in range(10):
            x = await client.solve("aio", [1 / 3])
            assert_array_equal(x, np.array([1 / 3], x.dtype), strict=True)

    solves = asyncio.gather(*(solve() for _ in range(8)))
    for _ in range(5):
        await client.solve("aio", [0])
        s.publish("aio", next(factors))
    await solves


@in_event_loop
async def test_a_wrong_name_key_or_timeout_is_explained(s, client):
    s.publish("aio", {"factor": s.factorize(A, "lu"), "array": B})
    s.publish("aio alone", s.factorize(A, "lu"))
    for code, text, request in [
        ("NOT_FOUND", "pass one of ['array', 'factor']", client.solve("aio", B)),
        ("NOT_FOUND", "pass no key", client.solve("aio alone", B, key="factor")),
        ("INVALID_ARGUMENT", "is an array, not a fact", client.solve("aio", B, key="array")),
        ("INVALID_ARGUMENT", "is a factorization, not a program", client.call("aio alone", B)),
        ("INVALID_ARGUMENT", "must be a str", client.solve(7, B)),
        ("INVALID_ARGUMENT", "at most 256 bytes", client.solve("aio", B, key="k" * 257)),
        ("INVALID_ARGUMENT", "timeout must be above 0", client.solve("aio", B, timeout=0)),
        ("INVALID_ARGUMENT", "is not an array", client.solve("aio alone", [1, [2], 3])),
    ]:
        with refused(code, text):
            await request


@in_event_loop
async def test_what_one_message_cannot_hold_is_refused_with_its_size(s, client):
    s.publish("aio", s.factorize(np.eye(2, dtype="f4"), "lu"))
    largest = np.ones((2, 500_000))
    assert_array_equal(await client.solve("aio", largest), largest)
    with refused("RESOURCE_EXHAUSTED", "b would take 4000008 bytes, but one message holds 4000000"):
        await client.solve("aio", np.ones((2, 500_001)))
    with refused("RESOURCE_EXHAUSTED", "b would take 8000000000000 bytes"):
        await client.solve("aio", np.broadcast_to(1.0, (2, 10**12)))
    s.publish("aio", s.factorize(np.broadcast_to(np.eye(2), (100, 2, 2)), "lu"))
    with refused("RESOURCE_EXHAUSTED", "the solution would take 16000000 bytes"):
        await client.solve("aio", np.ones((2, 10_000)))


@linalgd.compile
def scale(x, by):
    return x * by, x.sum()


@in_event_loop
async def test_a_call_gives_the_bits_or_the_refusal_of_a_session(s, client):
    values = [B / 3, B.astype(">f4"), [1, 2, 300], [True] * 3, 1j * B, B[:2], "abc", None]
    for dtype in ("f4", "f8", "i1", "c16"):
        s.publish("aio", scale.record(s.zeros(3, dtype), 0.5))
        program = s.attach("aio")
        for arguments in [*itertools.product(values, [0.1, 2, [1.0]]), (), (B, 1, 2)]:
            try:
                expected = [x.numpy() for x in program(*arguments)]
            except linalgd.Error as error:
                with pytest.raises(type(error), match=re.escape(str(error))):
                    await client.call("aio", *arguments)
            else:
                for x, y in zip(await client.call("aio", *arguments), expected, strict=True):
                    assert_array_equal(x, y, strict=True)


@in_event_loop
async def test_a_call_follows_a_name_to_other_programs(s, client):
    good, singular, random = s.factorize(A, "lu"), s.factorize(0 * A, "lu"), s.rng(0)
    b = s.asarray(B)
    s.publish("aio", linalgd.compile(lambda x: good.solve(x)).record(b))
    assert_allclose(await client.call("aio", B), X)
    s.publish("aio", linalgd.compile(lambda x: (x + 1, x + 2)).record(b))
    assert_array_equal(await client.call("aio", B), (B + 1, B + 2))
    s.publish("aio", {"draw": linalgd.compile(lambda: random.random(4)).record()})
    assert (await client.call("aio", key="draw") != await client.call("aio", key="draw")).all()
    s.publish("aio", linalgd.compile(lambda x: singular.solve(x)).record(b))
    with pytest.raises(linalgd.LinAlgError):
        await client.call("aio", B)
    with refused("INVALID_ARGUMENT", "is a program, not a factorization"):
        await client.solve("aio", B)


@in_event_loop
async def test_a_program_that_needs_a_session_is_refused(s, client):
    def double(x):
        x *= 2
        return x.sum()

    b, wide = s.asarray(B), s.zeros(500_001)
    for function, example, code, text in [
        (double, b, "INVALID_ARGUMENT", "writes to an argument"),
        (lambda f: f.solve(b), s.factorize(A, "lu"), "INVALID_ARGUMENT", "takes a factorization"),
        (lambda x: x.sum(), wide, "RESOURCE_EXHAUSTED", "the arguments would take 4000008 bytes"),
        (lambda x: x[0] + wide, b, "RESOURCE_EXHAUSTED", "the results would take 4000008 bytes"),
    ]:
        s.publish("aio", linalgd.compile(function).record(example))
        with refused(code, text):
            await client.call("aio", B)


def test_a_client_refuses_another_event_loop_and_requests_after_its_end(s, client):
    s.publish("aio", s.factorize(A, "lu"))

    async def use():
        async with client:
            assert_allclose(await client.solve("aio", B), X)
            with refused("FAILED_PRECONDITION", "event loop of its first request"):
                await asyncio.to_thread(asyncio.run, client.solve("aio", B))
        await client.close()
        with refused("FAILED_PRECONDITION", "the client is closed"):
            await client.solve("aio", B)

    asyncio.run(use())
