"""Every public member of Factorization, its errors, and publishing."""

import grpc
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_raises

import linalgd

A = np.array([[4.0, 1.0, 2.0], [1.0, 5.0, 3.0], [2.0, 3.0, 6.0]])
B = np.array([1.0, 2.0, 3.0])


def close(remote, expected):
    assert_allclose(remote.numpy(), expected, atol=1e-13)


def methods(s):
    for method in ("lu", "cholesky", "qr"):
        f = s.factorize(a=A, method=method)
        assert isinstance(f, linalgd.Factorization)
        assert (f.method, f.dtype, f.shape, f.generation) == (method, np.float64, (3, 3), None)
        assert_array_equal(f.info, np.int32(0), strict=True)
        close(f.solve(b=B), np.linalg.solve(A, B))
        assert 0.05 < float(f.rcond()) < 1
        batch = s.factorize(np.stack([A, 2 * A]), method)
        close(batch.solve(np.stack([B, 2 * B]), vectors=True), [np.linalg.solve(A, B)] * 2)


def parts(s):
    a = A[::-1]
    f = s.factorize(a, "lu")
    lower, upper, rows = (f.extract(part=part).numpy() for part in "LUP")
    assert rows.dtype == np.int64
    assert_allclose(lower @ upper, a[rows], atol=1e-13)
    close(f.solve(B, transpose=True), np.linalg.solve(a.T, B))
    close(f.solve(B, factor="L"), np.linalg.solve(lower, B))
    close(f.solve(B, factor="U"), np.linalg.solve(upper, B))
    sign, log = f.logdet()
    assert_allclose([float(sign), float(log)], np.linalg.slogdet(a))
    close(s.factorize(A, "cholesky").extract("L"), np.linalg.cholesky(A))

    tall = A[:, :2]
    f = s.factorize(tall, "qr", tolerance=1e-10)
    close(f.extract("Q") @ f.extract("R"), tall)
    close(f.solve(B), np.linalg.lstsq(tall, B)[0])
    close(f.extract("R") @ f.solve(B[:2], factor="R"), B[:2])
    assert s.factorize(tall, "qr", tolerance=0.99).info == 2


def failures(s):
    f = s.factorize(np.stack([np.eye(2), np.ones((2, 2))]), "cholesky")
    assert_array_equal(f.info, [0, 2])
    close(f.solve([1.0, 2.0], allow_failed=True), [[1, 2], [np.nan, np.nan]])
    close(f.extract("L", allow_failed=True)[0], np.eye(2))
    close(f.logdet(allow_failed=True)[1], [0, np.nan])

    kept = s.full(2, 1.0)
    f.solve(kept)
    kept.scal(2)
    with assert_raises(linalgd.LinAlgError) as caught:
        s.synchronize()
    error = caught.exception
    assert isinstance(error, linalgd.Error)
    assert isinstance(error, np.linalg.LinAlgError)
    assert error.code == grpc.StatusCode.FAILED_PRECONDITION
    assert str(error) == f"FAILED_PRECONDITION: {error.message}"
    # The work behind the failure was skipped.
    close(kept, [1, 1])
    assert linalgd.Error(code=grpc.StatusCode.ABORTED, message="mine").message == "mine"


def sharing(s):
    generation = s.publish(name="model", objects={"f": s.factorize(A, "lu"), "b": B})
    assert s.list_published() == {"model": generation}
    with linalgd.connect(s.address) as other:
        model = other.attach(name="model")
        assert model["f"].generation == model["b"].generation == generation
        close(model["f"].solve(model["b"]), np.linalg.solve(A, B))
        assert_raises(linalgd.Error, model["b"].fill, 0)
        close(other.attach("lone", publish=lambda session: session.publish("lone", B)), B)
    assert s.publish("model", A) > generation
    s.unpublish(name="model")
    with assert_raises(linalgd.Error) as caught:
        s.attach("model")
    assert caught.exception.code == grpc.StatusCode.NOT_FOUND


with linalgd.local(device="cpu") as session:
    for part in (methods, parts, failures, sharing):
        part(session)
    session.synchronize()
