"""The examples and the benchmarks run, and agree with SciPy."""

import json

import numpy as np
import pytest
import scipy.linalg
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import gaussian_process
import kalman_filters
import linalgd
import mmse_detection
import point_cloud_normals
import ridge_regression
import value_at_risk
from servers import ROOT, run_python


def test_the_gaussian_process_agrees_with_scipy(server, s):
    x, y, queries = gaussian_process.make_data(500, 40)
    model, log_likelihood = gaussian_process.fit(s, x, y, length_scale=0.3, noise_variance=0.01)
    s.publish("process", model)
    mean, variance = gaussian_process.predict_from_published(server.address, "process", queries)

    k, cross = (np.exp(-cdist(x, points, "sqeuclidean") / 0.18) for points in (x, queries))
    k += 0.01 * np.eye(len(x))
    solved = scipy.linalg.solve(k, cross, assume_a="pos")
    assert_allclose(log_likelihood, scipy.stats.multivariate_normal(cov=k).logpdf(y), rtol=1e-9)
    assert_allclose(mean, y @ solved, atol=1e-9)
    assert_allclose(variance, 1 - np.sum(cross * solved, axis=0), atol=1e-10)


def test_the_gaussian_process_adds_jitter_where_scipy_fails(s):
    x, _, queries = gaussian_process.make_data(300, 40)
    with pytest.raises(scipy.linalg.LinAlgError):
        scipy.linalg.cholesky(gaussian_process.kernel(x / 0.4, x / 0.4))
    model, _ = gaussian_process.fit(s, x, gaussian_process.truth(x), 0.4, noise_variance=0)
    mean, _ = gaussian_process.predict(model, queries)
    assert_allclose(mean, gaussian_process.truth(queries), atol=1e-3)

    x[0] = np.nan
    with pytest.raises(linalgd.LinAlgError):
        gaussian_process.fit(s, x, x[:, 0], 0.4, noise_variance=0)


def test_ridge_regression_agrees_with_scipy(s):
    features, targets = ridge_regression.make_data(400, 60)
    penalties = np.array([0.1, 10.0, 1000.0])
    weights, intercepts = ridge_regression.ridge_path(s, features, targets, penalties)
    for i, penalty in enumerate(penalties):
        stacked = np.block([[features, np.ones((400, 1))], [np.sqrt(penalty) * np.eye(60, 61)]])
        expected = scipy.linalg.lstsq(stacked, np.append(targets, np.zeros(60)))[0]
        assert_allclose(np.append(weights[i].numpy(), float(intercepts[i])), expected, atol=1e-10)


def test_the_kalman_filters_agree_with_scipy(s):
    _, states, covariances, measurements = kalman_filters.make_data(100_000)
    x, p = s.asarray(states), s.asarray(covariances)
    kalman_filters.update(s, x, p, measurements)
    x, p = x.numpy(), p.numpy()

    h, r = kalman_filters.H, kalman_filters.R
    gain = covariances @ h.T @ np.linalg.inv(h @ covariances @ h.T + r)
    assert_allclose(p, (np.eye(6) - gain @ h) @ covariances, atol=1e-11)
    assert_array_equal(p, p.mT)
    assert_allclose(x, states + np.vecdot(gain, (measurements - states @ h.T)[:, None]), atol=1e-10)
    for i in range(0, len(x), 997):
        prior = covariances[i]
        weights = scipy.linalg.solve(h @ prior @ h.T + r, measurements[i] - h @ states[i])
        assert_allclose(x[i], states[i] + prior @ h.T @ weights, atol=1e-10)


def test_the_value_at_risk_agrees_with_scipy_and_downloads_one_number(s, monkeypatch):
    holdings, covariance = value_at_risk.make_data(5)
    normals = s.rng(0).standard_normal((200_000, 5)).numpy()
    losses = -np.expm1(normals @ scipy.linalg.cholesky(covariance)) @ holdings
    downloads, download = [], linalgd._ops.download
    monkeypatch.setattr(
        linalgd._ops, "download", lambda x: downloads.append(x.shape) or download(x)
    )
    loss = value_at_risk.value_at_risk(s, holdings, covariance, len(normals))
    assert downloads == [()]
    assert_allclose(loss, scipy.stats.scoreatpercentile(losses, 99), rtol=1e-10)
    # Returns this small are nearly linear, so the loss is nearly normal.
    spread = np.sqrt(holdings @ covariance @ holdings)
    assert_allclose(loss, scipy.stats.norm.ppf(0.99, scale=spread), rtol=0.04)


def test_the_normals_of_a_point_cloud_agree_with_scipy(s):
    points, neighbours, _ = point_cloud_normals.make_data(150)
    normals = point_cloud_normals.normals(s, points, neighbours).numpy()
    for i in range(0, len(points), 97):
        expected = scipy.linalg.eigh(np.cov(points[neighbours[i]].T))[1][:, 0]
        assert_allclose(normals[i], expected * np.sign(expected[2]), atol=1e-10)


def test_mmse_detection_agrees_with_scipy(s):
    channels, _, received = mmse_detection.make_data(5000, 0.5)
    found = mmse_detection.estimate(s, channels, received, 0.5).numpy()
    assert found.dtype == np.complex64
    for i in range(0, len(found), 97):
        stacked = np.vstack([channels[i], 0.5**0.5 * np.eye(4)])
        expected = scipy.linalg.lstsq(stacked, np.append(received[i], np.zeros(4)))[0]
        assert_allclose(found[i], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["gaussian_process.py", "--n", 500], "predicted 1000 points: error 0.0"),
        (["ridge_regression.py"], "best"),
        (["kalman_filters.py", "--count", 20_000], "error of position: 1.2"),
        (["value_at_risk.py", "--scenarios", 50_000], "99% value at risk: 30,"),
        (["point_cloud_normals.py", "--side", 200], "median error 0."),
        (["mmse_detection.py", "--count", 5000, "--snr", 20], ": 0.0% wrong"),
    ],
)
def test_an_example_runs_as_a_program(server, arguments, text):
    program = ROOT / "examples" / arguments[0]
    assert text in run_python(program, *arguments[1:], LINALGD_ADDRESS=server.address)


@pytest.mark.parametrize(
    ("arguments", "first_case"),
    [
        (["wire.py", "--n", 300, "--seconds", 0.01], "round_trip"),
        (["regression.py", "--n", 300, "--queries", 10], "gaussian_process"),
    ],
)
def test_a_benchmark_passes_its_own_checks(server, arguments, first_case):
    program = ROOT / "client/python/benchmarks" / arguments[0]
    output = run_python(program, *arguments[1:], LINALGD_ADDRESS=server.address)
    assert json.loads(output.splitlines()[0])["case"] == first_case
