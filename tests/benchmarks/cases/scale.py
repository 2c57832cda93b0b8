"""A million points, Dask, and a whole script."""

import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from multiprocessing.util import Finalize
from pathlib import Path

from sklearn import manifold

import graphmanifold as gm
from tests.benchmarks.cases.streams import timed
from tests.benchmarks.data import curved, roll
from tests.benchmarks.harness import Agreement, Case, Peer, Row, Script

QUICKSTART = Path(__file__).parents[3] / "examples" / "quickstart.py"
WIDE = partial(curved, dimension=12, width=100)


def landmark_isomap(X):
    return gm.Isomap(landmarks=200).fit_transform(X)


def unrolls(ours, _):
    score = gm.datasets.score(ours, gm.datasets.swiss_roll(len(ours))[1])
    return Agreement(score >= 0.99 or len(ours) < 10**4, f"our score is {score:.4f}")


def sklearn_on_a_hundredth(X):
    return manifold.Isomap(n_neighbors=10, n_jobs=-1).fit(X[: max(len(X) // 100, 500)])


def exact(X):
    return gm.NeighborhoodGraph(X, gm.KNN(10))


@cache
def cluster():
    from distributed import Client

    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    Finalize(client, client.shutdown, exitpriority=1)  # or the process of this case would wait for the workers
    return client


def on_workers(X):
    import dask.array as da

    cluster()
    return exact(da.from_array(X))


def same_graph(ours, theirs):
    return Agreement(is_same := ours.frozen().arcs == theirs.frozen().arcs, "the same arcs" if is_same else "arcs")


def script(imports, call):
    code = f"from sklearn.datasets import make_swiss_roll; {imports}; {call}.fit(make_swiss_roll(1000)[0])"
    return lambda _: subprocess.run([sys.executable, "-c", code], check=True)


def quickstart(n, scale):
    """From an empty cache of kernels, and then again. A check at small sizes skips the compilation."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        run = partial(subprocess.run, [sys.executable, QUICKSTART], cwd=folder, env=environment, check=True)
        first, second = (timed(run), timed(run)) if scale == 1 else (1, 1)
    return [Row("first run", first, 0, None, "its second run", second, None, None)]


CASES = [
    Script("The quickstart", 500, quickstart, ["first run"]),
    Case(
        "Scale: Isomap(landmarks=200), 1M roll",
        roll,
        10**6,
        landmark_isomap,
        [Peer("scikit-learn's Isomap of 10k", sklearn_on_a_hundredth, 1, unrolls)],
        memory_limit=lambda _: 2e9,
    ),
    Case(
        "Scale: KNN(10) on two Dask workers, 50k × 100",
        WIDE,
        50_000,
        on_workers,
        [Peer("ours, in one process", exact, 0.6, same_graph)],
    ),
    Case(
        "Scale: a whole script, Isomap of 1,000 points",
        roll,
        1000,
        script("import graphmanifold as gm", "gm.Isomap()"),
        [Peer("scikit-learn", script("from sklearn.manifold import Isomap", "Isomap(n_neighbors=10)"), 0.5)],
    ),
]
