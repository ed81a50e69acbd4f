"""What every procedure does with its `cluster=`."""

import numpy as np
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import concordant as cc
from tests.clusterings import Recorder, by_rank, ring_of_blobs

X, TRUTH = ring_of_blobs(3)
PROCEDURES = {
    "sweep": lambda X, **options: cc.sweep(X, [2, 3], **options),
    "gap": lambda X, **options: cc.gap_statistic(X, [2, 3], n_resamples=2, **options),
    "test": lambda X, **options: cc.monte_carlo_test(X, 3, n_resamples=2, **options),
    "instability": lambda X, **options: cc.instability(X, [2, 3], n_copies=3, **options),
}
every_procedure = pytest.mark.parametrize("procedure", PROCEDURES.values(), ids=PROCEDURES)


class Slicer:
    """An estimator that owes nothing to scikit-learn."""

    def __init__(self):
        self.n_clusters = 1

    def fit(self, X):
        assert type(X) is np.ndarray
        self.labels_ = by_rank(X, self.n_clusters)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (KMeans(n_init=3), "n_clusters"),
        (GaussianMixture(), "n_components"),
        (AgglomerativeClustering(), "n_clusters"),
        (make_pipeline(StandardScaler(), KMeans(n_init=3)), "kmeans__n_clusters"),
    ],
)
def test_estimators_are_cloned_and_varied(estimator, name):
    before = repr(estimator)
    result = cc.sweep(X, [2, 3], estimator, rng=0)
    assert result.param_name == name
    assert adjusted_rand_score(TRUTH, result.labels[1]) == 1
    assert repr(estimator) == before
    assert not hasattr(estimator, "n_features_in_")


def test_a_plain_estimator_gets_numpy(backend):
    slicer = Slicer()
    backend.check(cc.sweep(backend(X), [4], slicer).labels, [by_rank(X, 4)])
    assert vars(slicer) == {"n_clusters": 1}


@every_procedure
@pytest.mark.parametrize("estimator", [KMeans(n_init=1), GaussianMixture()], ids=["hard", "soft"])
def test_scikit_learn_estimators_take_device_arrays(backend, procedure, estimator):
    found, expected = (vars(procedure(x, cluster=estimator, rng=0)) for x in (backend(X), X))
    if "labels" in expected:
        assert adjusted_rand_score(TRUTH, backend.host(found["labels"])[1]) == 1
    elif "statistic" in expected:
        backend.check(found["statistic"], expected["statistic"])
    else:
        assert backend.host(found["values"]).argmax() == 1


def test_rng_seeds_an_estimator_unless_it_has_a_seed(rng):
    data = rng.random((200, 2))

    def labels(random_state, seed):
        return cc.sweep(data, [9], KMeans(n_init=1, random_state=random_state), rng=seed).labels

    assert (labels(None, 0) == labels(None, 0)).all()
    assert (labels(None, 0) != labels(None, 1)).any()
    assert (labels(5, 0) == labels(5, 1)).all()


@every_procedure
def test_a_function_gets_a_copy_in_the_callers_library(backend, procedure):
    def spoiler(data, k):
        labels = by_rank(backend.host(data), k)
        data *= 0
        return backend(labels)

    data = backend(X)
    procedure(data, cluster=spoiler, rng=0)
    backend.check(data, X)


def test_a_function_gets_the_callers_units():
    recorder, data = Recorder(), X * 1e-60 + 1e-55
    cc.sweep(data, [2], recorder)
    np.testing.assert_array_equal(recorder.calls[2][0][0], data)


def test_labels_of_any_kind_are_numbered():
    result = cc.sweep(X, ["words", "ids"], lambda X, kind: LABELS[kind])
    np.testing.assert_array_equal(result.labels, [TRUTH, TRUTH - 1])
    assert result.elbow is None


LABELS = {"words": np.array(list("abc"))[TRUTH].tolist(), "ids": np.array([-1, 7, 10**12])[TRUTH]}


@pytest.mark.parametrize(
    ("procedure", "source"), [("instability", "copy 1"), ("test", "null set 0"), ("sweep", "X")]
)
def test_a_clusterers_exception_says_where_it_came_from(procedure, source):
    calls = []

    def fragile(data, k):
        calls.append(k)
        if calls.count(3) == 2 or (source, k) == ("X", 3):
            raise ZeroDivisionError("no luck")
        return by_rank(data, k)

    with pytest.raises(ZeroDivisionError) as caught:
        PROCEDURES[procedure](X, cluster=fragile, param_name="depth")
    assert str(caught.value) == f"While clustering {source} with depth=3: no luck"


def test_an_exception_with_a_message_of_its_own_gets_a_note():
    with pytest.raises(KeyError) as caught:
        cc.sweep(X, [2], lambda X, k: {}["key"])
    assert caught.value.args == ("key",)
    assert caught.value.__notes__ == ["Raised while clustering X with param=2."]


@every_procedure
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"cluster": "kmeans"}, TypeError, "cluster must be None"),
        ({"cluster": KMeans}, TypeError, r"KMeans\(\)"),
        ({"cluster": DBSCAN()}, ValueError, "param_name=.*eps"),
        ({"param_name": "eps"}, ValueError, "built-in k-means"),
        ({"cluster": lambda X, k: [0, 1]}, ValueError, r"shape \(2,\)"),
        ({"cluster": lambda X, k: (X[:k], by_rank(X, k))}, TypeError, "tuple"),
        ({"cluster": lambda X, k: X}, ValueError, "softmax"),
        ({"noise": "ignore"}, ValueError, "noise must be one of"),
    ],
)
def test_procedures_refuse_bad_clusterers(procedure, options, error, message):
    with pytest.raises(error, match=message):
        procedure(X, **options)


@every_procedure
def test_procedures_refuse_bad_data(procedure):
    with pytest.raises(ValueError, match="one data set"):
        procedure(X.reshape(3, -1, 2))
    with pytest.raises(ValueError, match="Ask for fewer clusters"):
        procedure(X[: 4 if procedure is PROCEDURES["instability"] else 2])


@pytest.mark.parametrize("procedure", [cc.sweep, cc.gap_statistic, cc.instability])
@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        (5, TypeError, "range"),
        ([], ValueError, "empty"),
        ([2, 2], ValueError, "twice"),
        ([2.5], TypeError, "integer"),
    ],
)
def test_procedures_refuse_bad_parameters(procedure, params, error, message):
    with pytest.raises(error, match=message):
        procedure(X, params)
