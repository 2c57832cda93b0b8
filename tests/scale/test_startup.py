import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import joblib
import numpy as np

import graphmanifold as gm
from graphmanifold._runtime import jit


def run(code, **options):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True, **options).stdout


def test_importing_compiles_nothing_and_loads_no_optional_library():
    code = """
import gc, sys, graphmanifold, numba
kernels = [item for item in gc.get_objects() if isinstance(item, numba.core.dispatcher.Dispatcher)]
print(len(kernels) > 50, sum(len(kernel.signatures) for kernel in kernels))
print(*{"igraph", "networkx", "matplotlib", "faiss", "dask", "ladybug", "tqdm"} & set(sys.modules))
"""
    assert run(code).split() == ["True", "0"]


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    """A file in the place of each folder keeps it from being written, even by root."""
    package = tmp_path / "graphmanifold"
    shutil.copytree(Path(gm.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [tmp_path, package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "__pycache__" / "no"))
    code = "import graphmanifold as gm; print(gm.__file__, gm.NeighborhoodGraph.from_edges([0], [1]).neighbors(0))"
    assert run(code, cwd=tmp_path, env=os.environ | blocked).split() == [str(package / "__init__.py"), "[1]"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_it_runs_in_joblibs_workers():
    X = gm.datasets.swiss_roll(600)[0]
    expected = gm.LTSA().fit_transform(X)
    for result in joblib.Parallel(2, max_nbytes=1)(joblib.delayed(gm.LTSA().fit_transform)(X) for _ in range(2)):
        assert np.allclose(result, expected, atol=1e-6)


def test_a_person_is_told_once_that_kernels_are_compiling(monkeypatch, capsys):
    monkeypatch.setattr(jit, "is_watched", lambda: True)
    monkeypatch.setattr(jit, "_notice_was_given", threading.Event())
    double = jit.kernel(lambda x: 2 * x)
    double._cache.disable()
    assert (double(1), double(1.5)) == (2, 3)
    assert capsys.readouterr().err.count("compiling") == 1
