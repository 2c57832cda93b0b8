import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import graphmanifold as gm
from graphmanifold.errors import InputError
from tests.io.samples import LABELS, assert_same, assert_same_edges, awkward

Graph = gm.NeighborhoodGraph
CLASSES = np.arange(240) % 3
CELLS = np.random.default_rng(0).normal(size=(240, 60)).astype(np.float32) + 9 * np.eye(3, 60, dtype="f4")[CLASSES]


@pytest.fixture
def sc():
    import scanpy

    return scanpy


def test_without_anndata_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(ImportError, match="pip install anndata"):
        awkward().to_anndata()


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore:Observation names are not unique")
@pytest.mark.parametrize("labels", LABELS)
def test_a_round_trip_through_a_file_keeps_everything(sc, labels, tmp_path):
    graph = awkward(labels)
    adata = graph.to_anndata()
    assert_same(Graph.from_anndata(adata), graph)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    back = Graph.from_anndata(sc.read_h5ad(tmp_path / "cells.h5ad"))
    assert_same(back, graph)
    assert np.array_equal(back.points, graph.points) and back.frozen().arcs == graph.frozen().arcs


@pytest.mark.heavy
def test_a_nul_is_spelled_out(sc, tmp_path):
    frame = pd.DataFrame({"x\0": [0.0, 1, 3]}, ["a\0", "b", "c"])
    graph = Graph(frame, gm.KNN(1), properties={"s\0": ["a\0b", "a", "b"]})
    graph.to_anndata().write_h5ad(tmp_path / "a.h5ad")
    back = sc.read_h5ad(tmp_path / "a.h5ad")
    assert (back.obs_names[0], back.var_names[0], back.obs["s\\x00"].iloc[0]) == ("a\\x00", "x\\x00", "a\\x00b")
    assert graph.to_anndata(back) is back


@pytest.mark.heavy
def test_scanpy_runs_on_a_ragged_graph(sc):
    graph = Graph(CELLS, gm.KMST(3))
    adata = graph.to_anndata()
    adata.uns["iroot"] = 0
    sc.tl.leiden(adata, resolution=0.2, flavor="leidenalg")
    for tool in sc.tl.diffmap, sc.tl.dpt, sc.tl.paga, sc.tl.umap:
        tool(adata)
    assert adjusted_rand_score(adata.obs["leiden"], CLASSES) == 1
    assert np.isfinite(adata.obs["dpt_pseudotime"]).all() and np.isfinite(adata.obsm["X_umap"]).all()
    assert np.allclose(adata.uns["diffmap_evals"][1:3], gm.DiffusionMap(alpha=1).fit(graph).eigenvalues_, atol=1e-4)
    assert Graph.from_anndata(adata).properties["leiden"].tolist() == adata.obs["leiden"].tolist()


@pytest.mark.heavy
@pytest.mark.parametrize("options", [{}, {"n_pcs": 5}, {"use_rep": "X", "metric": "cosine"}, {"key_added": "own"}])
def test_scanpys_graph_comes_with_the_points_that_it_searched(sc, options):
    adata = sc.AnnData(CELLS.copy())
    sc.pp.pca(adata)
    sc.pp.neighbors(adata, 8, **options)
    graph = Graph.from_anndata(adata, key=options.get("key_added", "neighbors"))
    ours, theirs = graph.with_builder(gm.KNN(7)).neighborhoods(), graph.neighborhoods()
    assert np.allclose(ours.toarray(), theirs.toarray(), atol=1e-4) and graph.labels.equals(adata.obs_names)


@pytest.mark.heavy
def test_a_given_anndata_is_matched_by_name_and_keeps_its_own(sc):
    frame = pd.DataFrame(CELLS[:, :4].repeat(2, axis=0), [f"c{i}" for i in range(480)])
    graph, order = Graph(frame, gm.KNN(5)), np.random.default_rng(0).permutation(480)
    adata = sc.AnnData(np.ones((480, 2)), pd.DataFrame({"batch": order}, frame.index[order]))
    assert graph.to_anndata(adata) is adata and list(adata.obs) == ["batch"]
    back = Graph.from_anndata(adata)
    assert np.array_equal(back.lengths().toarray(), graph.lengths().toarray()[np.ix_(order, order)])
    assert back.lengths().nnz == graph.lengths().nnz and np.array_equal(back.points, graph.points[order])


@pytest.mark.heavy
def test_other_kinds_of_graph(sc, tmp_path):
    thin = Graph(sparse.csr_array(CELLS), gm.KNN(4), metric="minkowski", metric_params={"p": 3})
    for graph in thin, Graph.from_sparse(thin.lengths()), Graph(1 - np.eye(4), gm.KNN(1), metric="precomputed"):
        graph.to_anndata().write_h5ad(tmp_path / "a.h5ad")
        assert_same(Graph.from_anndata(sc.read_h5ad(tmp_path / "a.h5ad")), graph)
    assert_same_edges(Graph.from_anndata(thin.to_anndata()).with_builder(gm.KNN(4)), thin)


@pytest.mark.heavy
def test_refusals_change_nothing(sc):
    strangers = sc.AnnData(np.ones((6, 2)), pd.DataFrame(index=list("abcdeZ")))
    for adata, words in (strangers, "name 'Z'"), (strangers[:3].copy(), "3 observations"):
        with pytest.raises(InputError, match=words):
            awkward().to_anndata(adata)
        assert not adata.obsp and not adata.uns and not adata.obsm
    with pytest.raises(InputError, match=r"scanpy\.pp\.neighbors"):
        Graph.from_anndata(strangers)
    with pytest.raises(InputError, match="must be an AnnData"):
        Graph.from_anndata(CELLS)


@pytest.mark.heavy
def test_the_points_of_a_layer_and_of_the_newer_preset(sc):
    """scanpy 1.13 records a searched layer as params["layer"], and may keep its components in obsm["pca"]."""
    adata = gm.NeighborhoodGraph(CELLS, gm.KNN(3)).to_anndata()
    adata.layers["scaled"], adata.obsm["pca"] = CELLS * 2, CELLS[:, :9] * 3
    params = adata.uns["neighbors"]["params"] = {"metric": "euclidean", "n_pcs": 5}
    assert np.array_equal(Graph.from_anndata(adata).points, CELLS[:, :5] * 3)
    params["layer"] = "scaled"
    assert np.array_equal(Graph.from_anndata(adata).points, CELLS * 2)
    del adata.layers["scaled"]
    assert Graph.from_anndata(adata).points is None


@pytest.mark.heavy
def test_two_arcs_keep_the_shorter_length_and_an_anndata_is_no_table(sc):
    adata = sc.AnnData(np.eye(2), obsp={"distances": sparse.csr_matrix([[0, 5.0], [2, 0]])})
    assert Graph.from_anndata(adata).neighborhoods().data.tolist() == [2, 2]
    for given in adata, adata[:1]:
        with pytest.raises(InputError, match="from_anndata"):
            gm.Isomap().fit(given)
    assert len(Graph(adata[:2].X, gm.KNN(1))) == 2


@pytest.mark.heavy
def test_a_graph_is_built_from_cells_and_goes_beside_scanpys_own(sc, tmp_path):
    adata = sc.AnnData(CELLS.copy(), pd.DataFrame({"kind": pd.Categorical(CLASSES)}, [f"c{row}" for row in range(240)]))
    sc.pp.pca(adata, n_comps=10)
    graph = Graph.from_anndata(adata, use_rep="X_pca", builder=gm.KMST(4), properties={"depth": np.arange(240)})
    assert_same_edges(graph, Graph(adata.obsm["X_pca"], gm.KMST(4)))
    assert graph.labels.tolist() == adata.obs_names.tolist() and list(graph.properties) == ["kind", "depth"]
    assert np.array_equal(Graph.from_anndata(adata, builder=gm.KNN(3)).points, adata.obsm["X_pca"])
    assert np.array_equal(Graph.from_anndata(adata, use_rep="X").points, CELLS)

    sc.pp.neighbors(adata, n_neighbors=5, transformer="sklearn")
    theirs = adata.copy()
    graph.to_anndata(adata, key_added="gm")
    assert adata.uns["neighbors"] == theirs.uns["neighbors"]
    assert not any((adata.obsp[name] != matrix).nnz for name, matrix in theirs.obsp.items())
    adata.uns["iroot"] = 0
    sc.tl.leiden(adata, resolution=0.1, flavor="igraph", n_iterations=2, neighbors_key="gm")
    sc.tl.diffmap(adata, neighbors_key="gm")
    sc.tl.dpt(adata, neighbors_key="gm")
    sc.tl.umap(adata, neighbors_key="gm")
    assert adjusted_rand_score(CLASSES, adata.obs["leiden"]) == 1
    times = adata.obs.groupby("kind", observed=True)["dpt_pseudotime"]
    assert times.max()[0] < times.min()[[1, 2]].min()
    u, v, _ = Graph(adata.obsm["X_umap"], gm.KNN(1)).edges()
    assert np.array_equal(CLASSES[u], CLASSES[v])
    adata.write_h5ad(tmp_path / "cells.h5ad")
    assert_same_edges(Graph.from_anndata(sc.read_h5ad(tmp_path / "cells.h5ad"), key="gm"), graph)

    with pytest.raises(InputError, match="other than neighbours"):
        graph.to_anndata(adata, key_added="pca")
    with pytest.raises(InputError, match=r"'X_pca'.* and not 'X_scvi'"):
        Graph.from_anndata(adata, use_rep="X_scvi")
