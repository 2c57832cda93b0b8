"""What all builders share: parameters, the repr, and what they declare."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import graphmanifold as gm
from graphmanifold.builders.base import updater_of
from graphmanifold.builders.pruned.former import FormerPrunedKNN
from graphmanifold.builders.registry import BUILT_IN
from graphmanifold.errors import InputError, UnsupportedError

X = np.random.default_rng(0).random((30, 3))


@pytest.mark.parametrize(
    "builder, text",
    [
        (gm.KNN(), "KNN(k=10)"),
        (gm.KNN(10, mutual=True), "KNN(k=10, mutual=True)"),
        (gm.KMST(), "KMST(k=3)"),
        (gm.KVertexConnected(), "KVertexConnected(k=3)"),
        (gm.AdaptiveK(), "AdaptiveK(k=12)"),
        (gm.PrunedKNN(), "PrunedKNN(k=None)"),
        (gm.Epsilon(), "Epsilon()"),
        (gm.Approximate(gm.KNN(), 0.9), "Approximate(builder=KNN(k=10), recall=0.9)"),
    ],
)
def test_the_repr_always_shows_k(builder, text):
    assert repr(builder) == repr(clone(builder)) == repr(pickle.loads(pickle.dumps(builder))) == text
    assert text in repr(gm.Isomap(builder=builder))
    assert text in repr(make_pipeline(gm.GraphTransformer(builder), KNeighborsRegressor()))


def test_parameters_work_as_in_scikit_learn():
    builder = gm.Approximate().set_params(builder__mutual=True, builder=gm.KNN(4))
    assert builder.get_params() == {
        "builder": builder.builder,
        "builder__k": 4,
        "builder__mutual": True,
        "recall": 0.95,
    }
    with pytest.raises(ValueError, match="Invalid parameter 'n'"):
        builder.set_params(recall=0.5, n=3)
    assert builder.recall == 0.95
    pipeline = make_pipeline(gm.GraphTransformer(gm.KNN()), KNeighborsRegressor(2, metric="precomputed"))
    search = GridSearchCV(pipeline, {"graphtransformer__builder__k": [4]}, cv=2, error_score="raise").fit(X, X[:, 0])
    assert search.best_estimator_[0].builder.k == 4


def test_a_stored_name_is_declared_and_not_inherited():
    class New(gm.KNN, stored_name="Old"):
        pass

    class Child(New):
        pass

    assert (New.stored_name, Child.stored_name) == ("Old", "Child")
    names = "AdaptiveK", "Approximate", "Epsilon", "KMST", "KNN", "KVertexConnected"
    pruned = {"PrunedKNN": FormerPrunedKNN, "PrunedKNN 2": gm.PrunedKNN}
    assert {name: getattr(gm, name) for name in names} | pruned == BUILT_IN


def test_the_built_in_builders_have_updaters_once_their_parameters_are_settled():
    settled = gm.KNN(), gm.Epsilon(1), gm.KMST(), gm.KVertexConnected(), gm.AdaptiveK(), gm.PrunedKNN(5)
    assert len({updater_of(builder) for builder in settled} - {None}) == len(settled)
    assert {updater_of(builder) for builder in (gm.Epsilon(), gm.PrunedKNN(), gm.Approximate(gm.KNN()))} == {None}


class Loops:
    def build(self, points):
        rows = np.arange(len(points))
        return gm.Arcs.from_pairs(len(points), rows, rows, 0 * rows)


Loops.build.__module__ = gm.KNN.__module__  # as functools.wraps would


@pytest.mark.parametrize(
    "kind", [type("Sub", (gm.KNN,), {"build": Loops.build}), type("Mixed", (Loops, gm.KNN), {})], ids=["own", "mixin"]
)
def test_a_subclass_with_another_build_is_neither_trusted_nor_updated(kind):
    assert updater_of(kind()) is None
    with pytest.raises(InputError, match="to itself"):
        gm.NeighborhoodGraph(X, kind())


class DenseEuclidean(gm.KNN):
    supported_metrics = ("euclidean",)
    supported_inputs = ("dense",)


@pytest.mark.parametrize(
    "use",
    [
        lambda X, **options: gm.NeighborhoodGraph(X, DenseEuclidean(), **options),
        lambda X, **options: gm.NeighborhoodGraph(X, gm.KNN(), **options).with_builder(DenseEuclidean()),
        lambda X, **options: gm.GraphTransformer(DenseEuclidean(), **options).fit(X),
    ],
)
def test_a_graph_refuses_what_its_builder_has_not_declared(use):
    use(X, metric="l2")
    use(X, metric="minkowski", metric_params={"p": 2})
    with pytest.raises(UnsupportedError, match=r"DenseEuclidean does not take the manhattan metric.*: euclidean"):
        use(X, metric="cityblock")
    with pytest.raises(UnsupportedError, match=r"does not take sparse points.*toarray"):
        use(sparse.csr_array(X))


def test_the_refusal_comes_before_choose():
    class Centred(DenseEuclidean):
        def choose(self, points):
            return Centred(points.vectors.shape[1])

    with pytest.raises(UnsupportedError, match="sparse"):
        gm.NeighborhoodGraph(sparse.csr_array(X), Centred())


@pytest.mark.parametrize("name, value", [("supported_metrics", "euclidean"), ("supported_inputs", ("frame",))])
def test_a_malformed_declaration_is_refused(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        type("Bad", (gm.KNN,), {name: value})
