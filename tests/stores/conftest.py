import pytest

import graphmanifold as gm
from tests.stores.probes import connect


@pytest.fixture
def path(tmp_path):
    return tmp_path / "graph.db"


@pytest.fixture(params=["memory", "sqlite", "ladybug", "connection"])
def store(request, path):
    if request.param == "ladybug":
        pytest.importorskip("ladybug")
    makers = {"memory": gm.MemoryStore, "sqlite": lambda: gm.SQLiteStore(path), "ladybug": gm.LadybugStore}
    return makers.get(request.param, lambda: gm.LadybugStore(connect()))()
