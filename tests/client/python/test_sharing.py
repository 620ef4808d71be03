import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linalgd
from refusals import refused


@pytest.fixture
def name(request):
    return request.node.name


def test_a_factorization_outlives_the_session_that_published_it(server, s, name):
    with linalgd.connect(server.address) as publisher:
        generation = publisher.publish(name, publisher.factorize(2 * np.eye(2), "lu"))
    f = s.attach(name)
    assert (f.method, f.shape, f.generation) == ("lu", (2, 2), generation)
    assert_array_equal(f.solve([2.0, 4.0]).numpy(), [1, 2])
    assert s.list_published()[name] == generation


def test_a_dict_comes_back_as_a_dict_of_snapshots(s, name):
    x = s.full(3, 1.0)
    s.publish(name, {"x": x[1:], "host": np.arange(2), "f": s.factorize(s.eye(2), "qr")})
    x.fill(2)
    members = s.attach(name)
    assert set(members) == {"x", "host", "f"}
    assert_array_equal(members["x"].numpy(), [1, 1])
    assert_array_equal(members["host"].numpy(), np.arange(2), strict=True)
    assert isinstance(members["f"], linalgd.Factorization)


def test_what_is_attached_is_read_only(s, name):
    s.publish(name, s.eye(2))
    x = s.attach(name)
    for write in (lambda: x[0].fill(1), lambda: x.scal(2), lambda: np.exp(s.eye(2), out=x)):
        with refused("FAILED_PRECONDITION", "read-only"):
            write()
    x.copy().fill(1)


def test_an_old_generation_lives_until_it_is_dropped(s, name):
    s.publish(name, s.full(2, 1.0))
    old = s.attach(name)
    assert s.publish(name, s.full(2, 2.0)) > old.generation
    new = s.attach(name)
    s.unpublish(name)
    assert (float(old.mean()), float(new.mean())) == (1, 2)
    assert name not in s.list_published()
    with refused("NOT_FOUND", name):
        s.attach(name)


def test_attach_publishes_only_where_the_name_is_missing(s, name):
    calls = []

    def publish(session):
        calls.append(session)
        session.publish(name, session.full((), 7.0))

    assert [float(s.attach(name, publish=publish)) for _ in range(2)] == [7, 7]
    assert calls == [s]


def test_an_earlier_failure_does_not_pass_for_a_missing_name(s, name):
    missing = s.factorize(np.zeros((1, 1)), "lu").solve([1.0])
    with pytest.raises(linalgd.LinAlgError):
        s.synchronize()
    missing.scal(2)
    with refused("NOT_FOUND", "scal"):
        s.attach(name, publish=lambda _: pytest.fail("it published"))


@pytest.mark.parametrize(
    ("bad", "objects", "code", "text"),
    [
        ("é" * 129, 1.0, "INVALID_ARGUMENT", "at most 256 bytes, not 258"),
        ("\ud800", 1.0, "INVALID_ARGUMENT", "must be UTF-8"),
        ("name", {1: 1.0}, "INVALID_ARGUMENT", "a key must be a str, not int"),
        ("name", {}, "INVALID_ARGUMENT", "nothing to publish"),
        ("name", dict.fromkeys(map(str, range(1025))), "RESOURCE_EXHAUSTED", "1024 members"),
    ],
    ids=range(5),
)
def test_bad_names_and_members_are_refused(s, bad, objects, code, text):
    with refused(code, text):
        s.publish(bad, objects)
