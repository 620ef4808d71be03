"""Runs scikit-learn and SciPy on host arrays and on remote ones, and prints what differs.

It is a program of its own, since SCIPY_ARRAY_API must be set before SciPy is imported.
"""

import json
import traceback

import sklearn
from numpy.testing import assert_allclose
from scipy import integrate, special, stats
from sklearn import metrics, model_selection, preprocessing
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import linalgd

X, Y = make_classification(120, 6, n_informative=4, n_redundant=0, n_classes=3, random_state=0)


def fitted(estimator, *methods):
    def run(x, y):
        model = sklearn.clone(estimator).fit(x, y)
        return [getattr(model, method)(x) for method in methods]

    return run


def discriminant(x, y):
    model = LinearDiscriminantAnalysis().fit(x, y)
    # The signs of singular vectors are free, and this estimator does not fix them.
    return [model.predict(x), model.predict_proba(x), abs(model.transform(x))]


# These run with implicit_downloads=False.
ON_THE_SERVER = {
    "StandardScaler": fitted(preprocessing.StandardScaler(), "transform"),
    "MinMaxScaler": fitted(preprocessing.MinMaxScaler(), "transform"),
    "Normalizer": fitted(preprocessing.Normalizer(), "transform"),
    "PolynomialFeatures": fitted(preprocessing.PolynomialFeatures(), "transform"),
    "GaussianNB": fitted(GaussianNB(), "predict", "predict_proba"),
    "PCA": fitted(PCA(3, whiten=True), "transform", "score_samples"),
    "PCA by SVD": fitted(PCA(0.9, svd_solver="full"), "transform"),
    "Ridge": fitted(Ridge(solver="svd"), "predict"),
    "RidgeCV": fitted(RidgeCV(), "predict"),
    "Nystroem": fitted(Nystroem(n_components=20, random_state=0), "transform"),
    "GaussianMixture": fitted(
        GaussianMixture(2, init_params="random", random_state=0), "predict_proba"
    ),
    "LinearDiscriminantAnalysis": discriminant,
    "train_test_split": lambda x, y: model_selection.train_test_split(x, y, random_state=0),
    "LabelEncoder": lambda x, y: [preprocessing.LabelEncoder().fit_transform(3 * y)],
    "roc_curve": lambda x, y: metrics.roc_curve(y % 2, x[:, 0]),
    "rbf_kernel": lambda x, y: [metrics.pairwise.rbf_kernel(x)],
    "zscore": lambda x, y: [stats.zscore(x), stats.zscore(y, ddof=1)],
    "quantile": lambda x, y: [stats.quantile(x, 0.3), stats.quantile(x, 0.9, axis=1)],
    "logsumexp": lambda x, y: [special.logsumexp(x), *special.logsumexp(x, 1, x, return_sign=True)],
    "softmax": lambda x, y: [special.softmax(x, axis=1)],
    "special": lambda x, y: [special.erf(x), special.expit(x), special.gammaln(abs(x))],
    "moments": lambda x, y: [stats.skew(x), stats.kurtosis(x), stats.sem(x)],
    "ranks": lambda x, y: [stats.rankdata(y), stats.iqr(x), *stats.mode(y)],
    "trapezoid": lambda x, y: [integrate.cumulative_trapezoid(x)],
}
# These bring a part of their work, such as an optimizer's vector or the labels, to the host.
PARTLY_ON_THE_HOST = {
    "LogisticRegression": fitted(LogisticRegression(), "predict", "predict_proba"),
    "stratified split": lambda x, y: model_selection.train_test_split(
        x, stratify=y, random_state=0
    ),
    "cross_val_predict": lambda x, y: [
        model_selection.cross_val_predict(
            make_pipeline(preprocessing.StandardScaler(), GaussianNB()), x, y
        )
    ],
    "pearsonr": lambda x, y: stats.pearsonr(x[:, 0], x[:, 1]),
}


def failure(case, session):
    try:
        results = case(session.asarray(X), session.asarray(Y))
        for result, expected in zip(results, case(X, Y), strict=True):
            assert result.device is session
            assert_allclose(result.numpy(), expected, rtol=1e-7, atol=1e-9, strict=True)
    except Exception:
        return traceback.format_exc()
    return None


def main():
    sklearn.set_config(array_api_dispatch=True)
    failures = {}
    for cases, downloads in ((ON_THE_SERVER, False), (PARTLY_ON_THE_HOST, True)):
        with linalgd.connect(implicit_downloads=downloads) as session:
            failures |= {name: failure(case, session) for name, case in cases.items()}
    print(json.dumps(failures))


if __name__ == "__main__":
    main()
