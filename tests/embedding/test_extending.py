"""The public interface for writing an embedder, and the page that shows it."""

import inspect
import pickle
import re
import sys
import types
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import graphmanifold as gm
from graphmanifold.embedding import (
    AlignmentEmbedder,
    PatchMatrices,
    Requirements,
    Solution,
    WarmStart,
    smallest_eigenpairs,
)
from graphmanifold.embedding.patch_matrices import alignment_matrix
from graphmanifold.embedding.preparation import prepare
from graphmanifold.errors import InputError, UnsupportedError
from tests.embedding.samples import OF_EDGES, OF_PATCHES, bent_sheet, every_embedder

X = bent_sheet(160)[0]
PAGE = Path(__file__).parents[2] / "docs" / "extending-embedders.md"


@pytest.fixture
def springs(monkeypatch):
    """The page's example, in a module from which pickle can load it."""
    module = types.ModuleType("springs_example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1], vars(module))
    return module.Springs


@pytest.mark.filterwarnings("ignore::graphmanifold.errors.GraphWarning")
def test_the_example_passes_check_estimator(springs):
    check_estimator(springs(n_steps=5), on_skip=None)


def test_a_continued_solution_is_not_rotated_and_has_no_eigenvalues(springs):
    for sign in 1, -1:
        stream = springs(n_steps=20, builder=gm.KNN(6))
        for batch in np.split(sign * X[:159], [1, 2, 3]):
            stream.partial_fit(batch)
        before = stream.embedding_
        stream.partial_fit(sign * X[159:])
        assert np.all(stream.embedding_[:159] == before, axis=1).sum() == 160 - stream.n_moved_ > 130
        assert not hasattr(stream, "eigenvalues_")


class Given(gm.Embedder):
    """It has an ordinary __init__, and returns what a function makes of the first columns."""

    def __init__(self, make=Solution, n_components=2):
        super().__init__(n_components)
        self.make = make

    def solve(self, graph, start):
        return self.make(graph.require_points().vectors[:, : self.n_components].copy())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda y: y, "must return a Solution"),
        (lambda y: Solution(y[1:]), r"shape \(160, 2\)"),
        (lambda y: Solution(y * np.nan), "NaN"),
        (lambda y: Solution(y, eigenvalues=np.ones(3)), "2 eigenvalues"),
        (lambda y: Solution(y, attributes={"metric": 1}), "underscore"),
        (lambda y: Solution(y, state={"tree": object()}), "cache"),
    ],
)
def test_a_wrong_solution_is_named(make, message):
    with pytest.raises(InputError, match=f"Given.solve.*{message}"):
        Given(make).fit(X)


def test_attributes_of_an_earlier_fit_go():
    model = Given(lambda y: Solution(y, attributes={"repair_": 0.5})).fit(X)
    assert model.repair_ == 0.5
    assert not hasattr(model.set_params(make=Solution).fit(X), "repair_")


def test_a_method_that_needs_points_says_so():
    with pytest.raises(UnsupportedError, match="needs points"):
        Given().fit(gm.NeighborhoodGraph.from_edges([0, 1, 2], [1, 2, 3]))


def test_a_subclass_need_not_be_hashable():
    @dataclass
    class Unhashable(gm.Isomap):
        pass

    assert np.array_equal(Unhashable().fit_transform(X), gm.Isomap().fit_transform(X))


@every_embedder
def test_help_has_every_parameter_with_its_default(embedder):
    for name, parameter in inspect.signature(embedder).parameters.items():
        default = re.escape(repr(parameter.default).replace("'", '"'))
        assert re.search(rf"^ *{name} : .*default={default}$", embedder.__doc__, re.MULTILINE), name
    for name in vars(embedder().fit(X)):
        assert name.startswith("_") or f"{name} : " in embedder.__doc__


@pytest.mark.parametrize(
    "method",
    [*(kind() for kind in OF_EDGES + OF_PATCHES), gm.Isomap(landmarks=20), gm.DiffusionMap(kernel="local")],
    ids=repr,
)
def test_a_solution_works_from_plain_arrays_and_ignores_later_parameters(method, tmp_path):
    model = clone(method).fit(X[:150])
    expected = model.transform(X[150:])
    continued = pickle.loads(pickle.dumps(model)).partial_fit(X[150:])
    solution = model._fitted.solution
    np.savez(tmp_path / "state.npz", **solution.state)
    with np.load(tmp_path / "state.npz", allow_pickle=False) as file:
        model._fitted.solution = replace(solution, state={name: file[name][()] for name in file}, cache={})
    changes = {"n_components": 1, "kernel": "binary", "reg": 1.0, "landmarks": 5, "out_of_sample": "submanifold"}
    model.set_params(**{name: value for name, value in changes.items() if name in method.get_params()})
    np.testing.assert_allclose(model.transform(X[150:]), expected, atol=1e-12)
    model.set_params(**method.get_params()).partial_fit(X[150:])
    np.testing.assert_allclose(model.embedding_, continued.embedding_, atol=1e-6)


@settings(max_examples=20)
@given(seed=st.integers(0, 999), n_added=st.integers(1, 9), n_removed=st.integers(0, 9))
@pytest.mark.filterwarnings("ignore::graphmanifold.errors.GraphWarning")
def test_a_warm_start_is_its_definition(seed, n_added, n_removed):
    def edges_at(working, row):
        edges = working.arcs.both_ways().take(np.array([row]))
        return dict(zip(working.ids[edges.targets].tolist(), edges.lengths.tolist(), strict=True))

    random = np.random.default_rng(seed)
    points = random.normal(size=(30 + n_added, 2))
    graph = gm.NeighborhoodGraph(points[:30], gm.KNN(3))
    last = prepare(graph.frozen(), Requirements(), 2, may_bridge=True)
    graph.insert(points[30:])
    graph.delete(random.choice(30, n_removed, replace=False))
    now = prepare(graph.frozen(), Requirements(), 2, may_bridge=True)
    start = WarmStart(now, last, Solution(points[:30]))
    changed = [row for row, id_ in enumerate(now.ids) if id_ >= 30 or edges_at(now, row) != edges_at(last, id_)]
    assert start.changed_rows.tolist() == changed
    for row, id_ in enumerate(now.ids):
        known = [other for other in now.ids[now.arcs.take(np.array([row])).targets] if other < 30]
        expected = points[id_] if id_ < 30 else points[known].sum(axis=0) / max(len(known), 1)
        np.testing.assert_allclose(start.coordinates[row], expected)


def test_the_alignment_matrix_is_the_sum_of_the_patches():
    frozen = gm.NeighborhoodGraph(X[:60], gm.KMST(3)).frozen()
    batches = []

    def matrices_of(patches):
        n_patches, k = patches.targets.shape
        random = np.random.default_rng(k)
        signs = np.array([1, -1, 1])[: 1 + k % 3]
        matrices = PatchMatrices(random.normal(size=(n_patches, k + 1, len(signs))), signs, random.normal(size=k + 1))
        batches.append((np.c_[patches.rows, patches.targets], matrices))
        return matrices

    ours = alignment_matrix(matrices_of, frozen.points, frozen.arcs).toarray()
    expected = np.zeros((60, 60))
    for patches, matrices in batches:
        for members, factor in zip(patches, matrices.factors, strict=True):
            expected[np.ix_(members, members)] += factor * matrices.signs @ factor.T + np.diag(matrices.diagonal)
    np.testing.assert_allclose(ours, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda n, k: PatchMatrices(np.ones((n, k, 1)), np.ones(1)), "shape"),
        (lambda n, k: PatchMatrices(np.ones((n, k + 1, 1)), np.ones(2)), "shape"),
        (lambda n, k: PatchMatrices(np.ones((n, k + 1, 0)), np.ones(0)), "at least one"),
        (lambda n, k: PatchMatrices(np.ones((n, k + 1, 1)), np.ones(1) * (-1) ** k), "same sign"),
        (lambda n, k: PatchMatrices(np.full((n, k + 1, 1), np.nan), np.ones(1)), "NaN"),
    ],
)
def test_wrong_patch_matrices_are_named(make, message):
    class Wrong(AlignmentEmbedder):
        def solve(self, graph, start):
            return self.align(graph, start, lambda patches: make(*patches.targets.shape))

    with pytest.raises(InputError, match=message):
        Wrong(builder=gm.KMST(3)).fit(X)


LAPLACIAN = sparse.csgraph.laplacian(gm.NeighborhoodGraph(X, gm.KNN(6)).weights())


def test_the_eigensolver_agrees_with_a_dense_one():
    expected = np.linalg.eigvalsh(LAPLACIAN.toarray())[1:4]
    cold = smallest_eigenpairs(LAPLACIAN, 3)
    warm = smallest_eigenpairs(LAPLACIAN.toarray(), 3, guess=cold.vectors, order=4)
    np.testing.assert_allclose([cold.values, warm.values], [expected, expected])
    np.testing.assert_allclose(LAPLACIAN @ cold.vectors, cold.vectors * expected, atol=1e-7)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"matrix": LAPLACIAN.tocsr()[1:]}, "square"),
        ({"matrix": sparse.triu(LAPLACIAN)}, "symmetric"),
        ({"matrix": LAPLACIAN * np.nan}, "finite"),
        ({"matrix": LAPLACIAN * 0}, "positive diagonal"),
        ({"matrix": sparse.csr_array(([1.0], [7], [0, 1, 1]), shape=(2, 2))}, "sparse matrix"),
        ({"count": 160}, "less than"),
        ({"null_vector": np.arange(160)}, "to zero"),
        ({"null_vector": np.ones(3)}, "160 finite"),
        ({"guess": np.ones((3, 2))}, "guess"),
        ({"order": 3}, "order"),
    ],
)
def test_the_eigensolver_names_bad_input(changes, message):
    with pytest.raises(InputError, match=message):
        smallest_eigenpairs(**{"matrix": LAPLACIAN, "count": 2} | changes)
