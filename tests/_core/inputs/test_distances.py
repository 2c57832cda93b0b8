"""Labelled distances are matched by label."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import graphmanifold as gm
from graphmanifold.errors import InputError

X = gm.datasets.s_curve(50)[0]
NAMES = [f"s{i}" for i in range(50)]
TABLE = pd.DataFrame(cdist(X, X), NAMES, NAMES)
FITTED, NEW = TABLE.iloc[:40, :40], TABLE.iloc[40:, :40]


def fit(distances):
    return gm.GraphTransformer(gm.KNN(4), metric="precomputed").fit(distances)


def assert_same(matrix, other):
    assert np.allclose(matrix.toarray(), other.toarray())


def test_the_columns_of_a_square_table_are_put_in_the_order_of_its_rows():
    numbered = pd.DataFrame(FITTED.to_numpy(), range(1, 41), range(1, 41))
    from_csv = pd.read_csv(io.StringIO(numbered.to_csv()), index_col=0)  # the columns are text, the index is not
    for table in FITTED, from_csv:
        graph = gm.NeighborhoodGraph(table.sort_index(axis=1), gm.KNN(4), metric="precomputed")
        assert graph.labels.equals(table.index)
        assert_same(graph.lengths(), fit(FITTED.to_numpy()).graph_.lengths())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [lambda table: table, lambda table: table.reset_index(drop=True), pl.from_pandas])
def test_queries_are_matched_to_the_fitted_labels(form):
    transformer = fit(form(FITTED))
    right = fit(FITTED.to_numpy()).transform(NEW.to_numpy())
    for queries in form(NEW.sort_index(axis=1)), NEW.to_numpy(), pd.DataFrame(NEW.to_numpy()):
        assert_same(transformer.transform(queries), right)
    with pytest.raises(InputError, match="lacks column 's0' and adds column 's40'"):
        transformer.transform(form(TABLE.iloc[40:, 1:41]))
