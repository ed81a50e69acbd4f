"""Following the advice of an error about the data leads to the right score."""

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA, TruncatedSVD

import concordant as cc
from tests.internal_oracles import blobs

X, LABELS = blobs(np.random.default_rng(0), [12, 15, 9], 4, spacing=40)
S, D, SCORE = scipy.sparse.csr_array(X), cdist(X, X), metrics.silhouette_score(X, LABELS)
SKEW = np.triu(D) - np.triu(D).T
WITH_CONSTANT, WITH_COPY = np.c_[X, np.full(36, 0.1)], np.c_[X, X[:, 0] + X[:, 1]]
WITH_ZEROS, WITH_FILL = np.r_[X, np.zeros((2, 4))], np.r_[X, np.full((2, 4), 1e300)]


@pytest.mark.parametrize(
    ("bad", "metric", "advice", "mended", "mended_metric"),
    [
        (D + SKEW / 2, "precomputed", r"Pass \(X \+ X.T\) / 2", lambda X: (X + X.T) / 2, None),
        (D.max() - D, "precomputed", "convert them to distances", lambda X: X.max() - X, None),
        (-pdist(X), "precomputed", "convert them to distances", lambda X: -X, None),
        (X, "precomputed", "leave metric out", lambda X: X, "euclidean"),
        (X[:, 0], "precomputed", "pdist", lambda _: pdist(X), None),
        (scipy.sparse.csr_array(D), "precomputed", "Pass the features", lambda _: S, "euclidean"),
        (X.reshape(36, 2, 2, 1), "euclidean", "Flatten", lambda X: X.reshape(len(X), -1), None),
        (WITH_FILL, "euclidean", "remove their rows", lambda X: X[:36], None),
        (WITH_CONSTANT, "seuclidean", "Remove the constant", lambda X: X[:, :4], None),
        (WITH_COPY, "mahalanobis", "as PCA does", PCA(4).fit_transform, None),
        (WITH_ZEROS, "braycurtis", "Remove the objects", lambda X: X[:36], None),
    ],
)
def test_advice_about_data(bad, metric, advice, mended, mended_metric):
    labels = np.resize(LABELS, 38 if bad.shape[0] == 38 else 36)
    with pytest.raises((ValueError, TypeError), match=advice):
        cc.silhouette_score(bad, labels, metric=metric)
    expected = (
        SCORE if metric == "precomputed" else metrics.silhouette_score(X, LABELS, metric=metric)
    )
    found = cc.silhouette_score(mended(bad), LABELS, metric=mended_metric or metric)
    assert found == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", ["to_sparse", "to_sparse_csr"])
def test_advice_about_sparse_tensors(layout):
    tensor = getattr(pytest.importorskip("torch").tensor(X), layout)()
    with pytest.raises(TypeError, match="not SciPy's") as error:
        cc.silhouette_score(tensor, LABELS)
    setup, conversion = str(error.value).partition("that: ")[2].split("; ")
    exec(setup, scope := {"X": tensor, "scipy": scipy})
    assert cc.silhouette_score(eval(conversion, scope), LABELS) == pytest.approx(SCORE)


def test_advice_about_clustering_sparse_data():
    for refused in cc.kmeans, cc.monte_carlo_test, lambda X, k: cc.sweep(X, [k]):
        with pytest.raises(TypeError, match=r"TruncatedSVD.*KMeans"):
            refused(S, 3)
    reduced = TruncatedSVD(3, random_state=0).fit_transform(S)
    assert cc.adjusted_rand_score(LABELS, cc.kmeans(reduced, 3, rng=0).labels) == 1
    assert cc.sweep(S, [3], KMeans(), "silhouette", rng=0).scores["silhouette"] == pytest.approx(
        SCORE
    )


def test_advice_about_nulls_and_noise_for_sparse_data():
    def scrambled(X, rng):
        return scipy.sparse.csr_array(rng.permuted(X.toarray(), axis=0))

    with pytest.raises(TypeError, match="pass null=, a function"):
        cc.monte_carlo_test(S, 3, cluster=KMeans())
    assert (
        cc.monte_carlo_test(S, 3, "within_ss", KMeans(), scrambled, n_resamples=9, rng=0).pvalue
        == 0.1
    )
    with pytest.raises(TypeError, match='Pass perturb="subsample"'):
        cc.instability(S, [3], KMeans(), "noise")
    found, dense = (cc.instability(x, [3], KMeans(), "subsample", rng=0) for x in (S, X))
    assert found.values == pytest.approx(dense.values)


def test_advice_about_indices_that_distances_do_not_define():
    with pytest.raises(ValueError, match="Pass the features as X, or choose silhouette"):
        cc.evaluate(pdist(X), LABELS, "davies_bouldin", metric="precomputed")
    assert cc.evaluate(pdist(X), LABELS, "silhouette", metric="precomputed")[
        "silhouette"
    ] == pytest.approx(SCORE)


def test_advice_about_the_data_of_a_procedure():
    images = X.reshape(36, 2, 2)
    with pytest.raises(ValueError, match=r"X.reshape\(len\(X\), -1\)"):
        cc.sweep(images, [3])
    scores = cc.sweep(images.reshape(len(images), -1), [3], indices="silhouette", rng=0).scores
    assert scores["silhouette"] == pytest.approx(SCORE)


def test_advice_about_the_indices_of_a_perturbation():
    mask = np.arange(36) % 4 > 0
    with pytest.raises(ValueError, match="a tuple of the rows and their objects' indices"):
        cc.instability(X, [3], perturb=lambda X, _: X[mask])
    with pytest.raises(TypeError, match=r"For a mask, take np\.flatnonzero"):
        cc.instability(X, [3], perturb=lambda X, _: (X[mask], mask))
    result = cc.instability(X, [3], perturb=lambda X, _: (X[mask], np.flatnonzero(mask)), rng=0)
    assert result.values == 0


def test_advice_about_the_parameter_of_an_estimator():
    with pytest.raises(ValueError, match="Pass the estimator that has as cluster="):
        cc.sweep(X, [8.0], param_name="eps")
    with pytest.raises(TypeError, match=r"Pass an instance: DBSCAN\(\)"):
        cc.sweep(X, [8.0], DBSCAN)
    with pytest.raises(ValueError, match=r"param_name=, from: .*eps"):
        cc.sweep(X, [8.0], DBSCAN())
    result = cc.sweep(X, [8.0], DBSCAN(), "silhouette", param_name="eps")
    assert result.scores["silhouette"] == pytest.approx(SCORE)


def test_advice_about_fuzzy_centres_too_wide_to_hold():
    wide = scipy.sparse.csr_array((S.data, S.indices, S.indptr), shape=(36, 2**40))
    U = np.eye(3)[LABELS // 2] * 0.7 + 0.1
    with pytest.raises(ValueError, match=r"pass U.argmax\(-1\)"):
        cc.xie_beni_score(wide, U)
    assert cc.xie_beni_score(wide, U.argmax(-1)) == pytest.approx(cc.xie_beni_score(X, LABELS))
