"""Each sampler of imbalanced-learn that takes a neighbors object resamples alike with Tonari's."""

import inspect

import numpy as np
import pytest
from imblearn import combine, over_sampling, under_sampling
from imblearn.utils.testing import all_estimators
from sklearn import neighbors
from sklearn.datasets import make_classification

import tonari

NEED_CLASSIFIER = ("CondensedNearestNeighbour", "OneSidedSelection")
TAKES_BOTH = "NeighbourhoodCleaningRule"
OTHER_OPTIONS = {
    "KMeansSMOTE": {"kmeans_estimator": 2, "cluster_balance_threshold": 0.05},
    TAKES_BOTH: {"edited_nearest_neighbours": under_sampling.EditedNearestNeighbours()},
    "NearMiss": {"version": 3},
    "SMOTENC": {"categorical_features": [4]},
}
SAMPLERS = {
    name: (kind, options)
    for name, kind in all_estimators("sampler")
    if (options := [each for each in inspect.signature(kind).parameters if "_neighbors" in each])
}


@pytest.fixture(scope="module")
def problem():
    X, y = make_classification(160, 5, weights=[0.75], class_sep=0.6, random_state=0)
    X[:, 4] = X[:, 4] > 0
    return X, y


def assert_same_rows(make_sampler, X, y):
    ours, theirs = (make_sampler(library).fit_resample(X, y) for library in (tonari, neighbors))
    assert len(ours[1]) != len(y)
    np.testing.assert_allclose(ours[0], theirs[0])
    np.testing.assert_array_equal(ours[1], theirs[1])


@pytest.mark.filterwarnings("ignore:The number of the samples to be selected")
@pytest.mark.parametrize(
    ("name", "finder"),
    [
        *((name, "KNeighborsClassifier") for name in (*NEED_CLASSIFIER, TAKES_BOTH)),
        *(
            (name, "NearestNeighbors")
            for name in sorted({*SAMPLERS} - {*NEED_CLASSIFIER, "SMOTEN"})
        ),
    ],
)
def test_samplers(name, finder, problem):
    kind, options = SAMPLERS[name]

    def make_sampler(library):
        given = {option: getattr(library, finder)(n_neighbors=3) for option in options}
        sampler = kind(**given, **OTHER_OPTIONS.get(name, {}))
        return sampler.set_params(**{k: 0 for k in sampler.get_params() if k == "random_state"})

    assert_same_rows(make_sampler, *problem)


def test_smote_for_categories_passes_precomputed_distances(problem):
    X, y = np.digitize(problem[0], [-1, 0, 1]), problem[1]
    sampler = over_sampling.SMOTEN(k_neighbors=tonari.NearestNeighbors(), random_state=0)
    rows, labels = sampler.fit_resample(X, y)
    assert sampler.nn_k_.effective_metric_ == "precomputed"
    assert np.bincount(labels).tolist() == [np.bincount(y).max()] * 2
    assert set(rows.ravel()) <= set(X.ravel())


def test_combined_samplers(problem):
    def make_sampler(library):
        finder = library.NearestNeighbors(n_neighbors=4)
        return combine.SMOTEENN(
            smote=over_sampling.SMOTE(k_neighbors=finder, random_state=0),
            enn=under_sampling.EditedNearestNeighbours(n_neighbors=finder),
        )

    assert_same_rows(make_sampler, *problem)
