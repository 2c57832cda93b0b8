"""One more record is kept with a graph, as a saved embedder needs."""

import numpy as np
import pytest

import graphmanifold as gm
from graphmanifold.errors import FormatError, InputTypeError
from graphmanifold.graph.storage import read_with_attachment, save_with_attachment
from graphmanifold.stores import log
from tests.stores.probes import X, small
from tests.stores.test_format import changed

VALUES = {"table": np.arange(300_000.0), "name": "it's"}


def test_an_attachment_outlives_changes_and_compactions_but_not_its_graph(path, monkeypatch):
    monkeypatch.setattr(log, "LEAST_LOG", 2 * log.LEAST_WEIGHT)
    save_with_attachment(small().frozen(), VALUES, path)
    with gm.NeighborhoodGraph.open(path) as graph:
        for row in range(30, 38):
            graph.insert(X[[row]])
    snapshot, values = read_with_attachment(path)
    assert snapshot.arcs == graph.frozen().arcs and snapshot.revision == 8
    np.testing.assert_equal(values, VALUES)
    graph.save(path, overwrite=True)
    assert read_with_attachment(path)[1] is None


@pytest.mark.parametrize(
    "statement",
    [
        "DROP TABLE attachment",
        "DELETE FROM attachment",
        "DELETE FROM attachment WHERE number = 2",
        "UPDATE attachment SET data = zeroblob(length(data)) WHERE number = 2",
        "UPDATE attachment SET data = NULL WHERE number = 3",
    ],
)
def test_a_damaged_attachment_is_noticed(path, statement):
    save_with_attachment(small().frozen(), VALUES, path)
    changed(statement)(path)
    with pytest.raises(FormatError, match="damaged"):
        read_with_attachment(path)


def test_an_attachment_that_cannot_be_stored_writes_nothing(path):
    with pytest.raises(InputTypeError, match="In hook"):
        save_with_attachment(small().frozen(), {"hook": print}, path)
    assert not path.exists()
