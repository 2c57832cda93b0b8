"""What every embedder promises as a scikit-learn estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import graphmanifold as gm
from graphmanifold.errors import InputError
from tests.embedding.samples import bent_sheet, every_embedder

X, TRUTH = bent_sheet(150)
NEW = bent_sheet(20, seed=1)[0]
FRAME = pd.DataFrame(X, columns=list("xyz"), index=[f"cell {i}" for i in range(len(X))])


@every_embedder
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.filterwarnings("ignore::graphmanifold.errors.GraphWarning")
def test_check_estimator(embedder, metric):
    check_estimator(embedder(metric=metric), on_skip=None)


@every_embedder
@pytest.mark.parametrize("builder", [None, gm.KNN()], ids=repr)
def test_a_grid_search_over_the_builders_k_in_a_pipeline(embedder, builder):
    name = embedder.__name__.lower()
    pipeline = make_pipeline(embedder(builder=builder), KNeighborsRegressor(3))
    search = GridSearchCV(pipeline, {f"{name}__builder__k": [8, 11]}, cv=2, error_score="raise").fit(X, TRUTH)
    assert search.best_estimator_[name].graph_.builder.k == search.best_params_[f"{name}__builder__k"]
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.best_score_ > 0.8


@every_embedder
@pytest.mark.parametrize("wrap", [lambda frame: frame, gm.NeighborhoodGraph], ids=["frame", "graph"])
def test_set_output_keeps_the_index(embedder, wrap):
    model = embedder().set_output(transform="pandas")
    result = model.fit_transform(wrap(FRAME))
    names = [f"{embedder.__name__.lower()}{axis}" for axis in range(2)]
    pd.testing.assert_frame_equal(result, pd.DataFrame(embedder().fit_transform(X), FRAME.index, names))
    pd.testing.assert_frame_equal(model.transform(wrap(FRAME[40:10:-1])), result[40:10:-1])


@pytest.mark.parametrize("columns", [list("xyz"), [10, 20, 30], ["x", 2, "z"]])
def test_columns_in_another_order_are_never_read_by_position(columns):
    frame = FRAME.set_axis(columns, axis=1)
    model = gm.Isomap().fit(frame)
    np.testing.assert_array_equal(model.transform(frame.iloc[:, ::-1]), model.embedding_)
    np.testing.assert_array_equal(model.novelty(frame.iloc[:, ::-1]), model.novelty(frame))
    with pytest.raises(InputError, match="columns"):
        model.transform(frame.set_axis([*columns[:2], "other"], axis=1))


@every_embedder
def test_a_pickle_transforms_alike(embedder):
    model = embedder().fit(X)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.transform(NEW), model.transform(NEW))
    assert (copy.graph_.lengths() != model.graph_.lengths()).nnz == 0


@every_embedder
def test_the_output_is_the_same_at_every_run_and_for_any_threads(embedder):
    points = bent_sheet(1200)[0]
    first, second = (embedder(builder=gm.KNN(10), n_jobs=n_jobs).fit_transform(points) for n_jobs in (1, 3))
    np.testing.assert_array_equal(first, second)
    assert np.all(first.max(axis=0) > -first.min(axis=0))


@every_embedder
def test_nothing_that_a_caller_changes_reaches_the_fit(embedder):
    points, builder = X.copy(), gm.KNN(10)
    model = embedder(builder=builder)
    result = model.fit_transform(points)
    expected = model.transform(NEW)
    result[:] = 0
    assert model.embedding_.any()
    points[:], model.embedding_[:], model.eigenvalues_[:], builder.k = 0, 0, 0, 3
    model.graph_.delete(range(50))
    np.testing.assert_array_equal(model.transform(NEW), expected)


@every_embedder
def test_a_failed_fit_leaves_the_last_one(embedder):
    model = embedder().fit(X)
    expected = model.transform(NEW)
    with pytest.raises(InputError, match="identical"):
        model.fit(np.ones((20, 5)))
    np.testing.assert_array_equal(model.transform(NEW), expected)


COMMON = {
    "window": [0, 2, 1.5],
    "n_components": [0, 1.5, "2", True, None, 150],
    "builder": ["knn", gm.KNN, 10],
    "metric": ["nearest", None],
    "metric_params": [3, {"p": 3}],
    "on_disconnected": ["ignore", None],
    "n_jobs": [0, 1.5],
    "repairs": ["outliers", ("all",), None],
}
OWN = {
    "landmarks": [0, 2, 0.5, "all"],
    "kernel": ["rbf", 3],
    "width": [0, -1, np.nan, np.inf, "auto"],
    "out_of_sample": ["nystrom"],
    "alpha": [-0.1, 1.1, np.nan],
    "time": [-1, 0.5],
    "denoising": [-1, 0.5],
    "max_neighbors": [0, 1.5],
    "smoothing": [-1, np.nan],
    "stiffness": [-1, 2],
    "reg": [0, -1, np.nan, "1"],
}


@every_embedder
def test_a_bad_parameter_is_named(embedder):
    for name in embedder().get_params():
        for value in (COMMON | OWN)[name]:
            with pytest.raises(InputError, match=name):
                embedder(**{name: value}).fit(X)


@pytest.mark.parametrize("embedder", [gm.ModifiedLLE, gm.HessianLLE, gm.LTSA])
def test_a_tangent_space_cannot_be_wider_than_the_data(embedder):
    with pytest.raises(InputError, match="n_components=4 is more than the 3 feature"):
        embedder(4).fit(X)


def test_bad_new_points_are_named():
    model = gm.Isomap().fit(X)
    with pytest.raises(ValueError, match=r"2 features.* expecting 3"):
        model.transform(NEW[:, :2])
    with pytest.raises(InputError, match="row 1, column 2"):
        model.transform([[0, 0, 0], [0, 0, np.inf]])


def test_setting_the_default_builders_k_touches_no_other_embedder():
    model = gm.LLE().set_params(builder__k=7)
    gm.LLE().set_params(builder__k=9)
    assert clone(model).builder.k == 7
    assert gm.LLE().builder is None


@pytest.mark.parametrize("embedder", [gm.LTSA, gm.HessianLLE])
@pytest.mark.parametrize("d", [1, 2])
def test_the_fewest_points_come_back_to_scale(embedder, d):
    assert np.allclose(pdist(embedder(d).fit_transform(X[: d + 1])), pdist(X[: d + 1]))
