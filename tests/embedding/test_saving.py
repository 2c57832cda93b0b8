"""A saved embedder goes on as the one that was never saved."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import graphmanifold as gm
from graphmanifold.embedding.registry import BUILT_IN
from graphmanifold.errors import FormatError, GraphExistsError, GraphNotFoundError, InputError, InputTypeError
from graphmanifold.graph.storage import read_with_attachment, save_with_attachment
from tests.embedding.samples import bent_sheet

X = bent_sheet(240)[0]
NEW = bent_sheet(20, seed=1)[0]
METHODS = [*(kind() for kind in BUILT_IN.values()), gm.Isomap(landmarks=30)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "map.db"


def reopened(embedder, path, kind=gm.Embedder, **given):
    embedder.save(path, overwrite=True)
    return kind.open(path, **given)


def assert_same_fit(one, other, queries=NEW, tolerance=1e-9):
    assert type(one) is type(other) and repr(one) == repr(other)
    names = {name for name in vars(one) if name.endswith("_") and name != "graph_"}
    assert names == {name for name in vars(other) if name.endswith("_") and name != "graph_"}
    for name in names:
        np.testing.assert_equal(getattr(one, name), getattr(other, name), err_msg=name)
    np.testing.assert_allclose(one.transform(queries), other.transform(queries), rtol=0, atol=tolerance)


def test_every_embedder_has_a_stored_name():
    kinds = {value for value in vars(gm).values() if isinstance(value, type) and issubclass(value, gm.Embedder)}
    assert set(BUILT_IN.values()) == kinds - {gm.Embedder}


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_an_opened_embedder_has_the_same_picture_and_goes_on_with_the_stream(method, path):
    awkward = np.r_[X[:190], X[100:105], X[110:112] + 1e-9, [[0, 4, 0]]]  # copies, near copies and an outlier
    embedder = clone(method).set_params(window=200, builder=gm.KNN(12)).partial_fit(awkward).partial_fit(X[190:195])
    for batch in np.split(X[195:], [1, 5]):
        twin = reopened(embedder, path)
        assert_same_fit(embedder, twin)
        assert np.array_equal(embedder.novelty(NEW), twin.novelty(NEW))
        for each in embedder, twin:
            each.partial_fit(batch)
        assert np.array_equal(twin.ids_, embedder.ids_)
        np.testing.assert_allclose(twin.embedding_, embedder.embedding_, rtol=0, atol=1e-6)


@pytest.mark.parametrize("method", METHODS, ids=repr)
@pytest.mark.filterwarnings("ignore::graphmanifold.errors.GraphWarning")
def test_a_stream_may_be_saved_before_it_spans_all_axes(method, path):
    embedder = clone(method)
    for row in 0, 0, 1, 2:
        twin = reopened(embedder.partial_fit(X[[row]]), path)
        assert_same_fit(embedder, twin)
        embedder = twin


def test_labels_properties_names_and_output_are_kept(path):
    frame = pd.DataFrame(X, pd.date_range("2024", periods=len(X), freq="min", tz="Europe/Paris"), list("xyz"))
    embedder = gm.Isomap(window=pd.offsets.Hour(3)).set_output(transform="pandas")
    embedder.partial_fit(frame[:200], properties={"room": "a"}).graph_.set_properties({"seen": True})
    twin = reopened(embedder, path)
    pd.testing.assert_frame_equal(twin.graph_.properties, embedder.graph_.properties)
    pd.testing.assert_frame_equal(twin.transform(frame[["z", "x", "y"]]), embedder.transform(frame))
    assert twin.partial_fit(frame[200:]).graph_.labels.equals(frame.index[-180:])


def test_sparse_rows_distances_and_edges_alone(path):
    edges = gm.NeighborhoodGraph(X, gm.KNN(8)).neighborhoods()
    for metric, data, queries in [
        ("cosine", sparse.csr_array(X + 2), sparse.csr_array(NEW + 2)),
        ("precomputed", cdist(X, X), cdist(NEW, X)),
        ("precomputed", edges, edges[:9]),
    ]:
        embedder = gm.Isomap(metric=metric).fit(data)
        assert_same_fit(embedder, reopened(embedder, path), queries)


def test_the_table_of_geodesics_is_not_stored(path):
    gm.Isomap(builder=gm.KNN(10)).fit(bent_sheet(1000)[0]).save(path)
    assert path.stat().st_size < 8 * 1000**2 / 10


def test_parameters_that_changed_since_the_fit_wait_for_the_next_step(path):
    embedder = gm.Isomap(builder=gm.KNN(9)).fit(X[:230]).set_params(n_components=3, builder__k=12)
    twin = reopened(embedder, path)
    assert_same_fit(embedder, twin)
    assert twin.partial_fit(X[230:]).embedding_.shape == (240, 3) and twin.graph_.builder.k == 12


def test_a_graph_that_changed_since_the_fit_is_saved_too(path):
    graph = gm.NeighborhoodGraph(X[:200], gm.KNN(10))
    embedder = gm.Isomap().fit(graph)
    graph.insert(X[200:])
    graph.delete([0])
    twin = reopened(embedder, path)
    assert_same_fit(embedder, twin)
    assert np.array_equal(twin.graph_.ids, graph.ids)
    np.testing.assert_allclose(twin.update(twin.graph_).embedding_, embedder.update(graph).embedding_, atol=1e-6)


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_an_embedder_follows_a_graph_that_was_changed_in_its_file(method, path):
    embedder = clone(method).fit(gm.NeighborhoodGraph(X[:235], gm.KNN(12)))
    embedder.save(path)
    with gm.NeighborhoodGraph.open(path) as graph:
        graph.insert(X[235:])
        graph.delete([3])
    np.testing.assert_allclose(gm.Embedder.open(path).embedding_, embedder.update(graph).embedding_, atol=1e-6)


class Ours(gm.KNN):
    pass


@dataclass(eq=False, repr=False, kw_only=True)
class Bent(gm.Isomap):
    bend: object = None


def taxicab(a, b):
    return np.abs(a - b).sum()


def test_code_of_ones_own_is_passed_again(path):
    embedder = Bent(builder=Ours(8), metric=taxicab, bend=np.tanh).fit(X[:60])
    given = {"builder": Ours(8), "metric": taxicab, "bend": np.tanh}
    twin = reopened(embedder, path, Bent, **given)
    assert_same_fit(embedder, twin)
    assert len(twin.partial_fit(X[60:62]).ids_) == 62
    for name in given:
        with pytest.raises(InputError, match=f"{name}="):
            Bent.open(path, **{other: value for other, value in given.items() if other != name})
    for kind in gm.Embedder, gm.Isomap:
        with pytest.raises(InputError, match=r"Bent\.open"):
            kind.open(path, **given)
    with pytest.raises(InputError, match="set_params"):
        Bent.open(path, window=5, **given)


def test_a_file_is_replaced_only_on_request_and_only_by_a_whole_one(path):
    with pytest.raises(NotFittedError):
        gm.LLE().save(path)
    embedder = gm.Isomap().fit(X)
    embedder.save(path)
    other = gm.Isomap(1).fit(X[:50])
    with pytest.raises(GraphExistsError):
        other.save(path)
    other.graph_.set_properties({"odd": [object()] * 50})
    with pytest.raises(InputTypeError, match="odd"):
        other.save(path, overwrite=True)
    assert_same_fit(embedder, gm.Isomap.open(path))
    with pytest.raises(InputError, match="Isomap, not LLE"):
        gm.LLE.open(path)


def test_a_file_of_another_kind_is_refused(path):
    with pytest.raises(GraphNotFoundError):
        gm.Embedder.open(path)
    path.write_text("time,value\n" * 50)
    with pytest.raises(FormatError):
        gm.Embedder.open(path)
    path.unlink()
    gm.NeighborhoodGraph(X).save(path)
    with pytest.raises(FormatError, match="no embedder"):
        gm.Embedder.open(path)


def test_a_damaged_file_is_refused(path):
    embedder = gm.LaplacianEigenmaps().fit(X)
    embedder.save(path)
    whole = path.read_bytes()
    place = whole.index(b'"fitted_parameters"')
    for data in whole[: len(whole) // 2], whole[:place] + b"?" + whole[place + 1 :]:
        path.write_bytes(data)
        with pytest.raises(FormatError, match="damaged"):
            gm.Embedder.open(path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda record: record.update(name="Later"), "Upgrade"),
        (lambda record: record["parameters"]["values"].update(later=1), "does not have here: later"),
        (lambda record: record.pop("fit"), "damaged"),
        (lambda record: record["fit"]["arcs"][1].fill(999), "damaged"),
        (lambda record: record["fit"]["working_graph"]["rows"].fill(999), "damaged"),
        (lambda record: record["fit"]["solution"].update(coordinates=np.zeros((3, 2))), "damaged"),
    ],
)
def test_a_record_that_does_not_fit_is_refused(spoil, message, path):
    gm.Isomap().fit(X[:60]).save(path)
    snapshot, record = read_with_attachment(path)
    spoil(record)
    save_with_attachment(snapshot, record, path, overwrite=True)
    with pytest.raises(FormatError, match=message):
        gm.Embedder.open(path)


def test_a_file_of_format_2_keeps_opening():
    """It holds ``Isomap(1, builder=KNN(2), landmarks=4, window=12)`` of the points 0, …, 9, 9 on a line, as floats."""
    embedder = gm.Embedder.open(Path(__file__).with_name("embedder2.db"))
    assert repr(embedder) == repr(gm.Isomap(1, builder=gm.KNN(2), landmarks=4, window=12))
    assert embedder.landmarks_.tolist() == [0, 2, 4, 9] and embedder.repairs_ == {"copies": 1}
    np.testing.assert_allclose(embedder.embedding_.ravel(), np.r_[0:10, 9] - 3.75, atol=1e-9)
    np.testing.assert_allclose(embedder.transform([[6.5]]), [[2.75]])
    embedder.partial_fit([[10.0], [11.0]])
    assert embedder.ids_.tolist() == list(range(1, 13))
    np.testing.assert_allclose(np.diff(embedder.embedding_.ravel()), [1] * 8 + [0, 1, 1], atol=1e-9)
