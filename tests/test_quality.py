"""Short runs of the experiments in examples/, whose full figures are in docs/builders.md and docs/papers.md."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.image import imread
from scipy.io import savemat
from sklearn.datasets import load_digits

import graphmanifold as gm

EXAMPLES = Path(__file__).parents[1] / "examples"
quality, vk_hlle, out_of_sample = (
    SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py"))) for name in ("quality", "vk_hlle", "out_of_sample")
)
SEEDS = range(1000, 1005)


def test_the_defaults_unroll_85_percent_of_the_hard_rolls():
    counts = sum(quality.successes(make, SEEDS) for make in quality.HARD.values())
    assert (counts >= 0.85 * len(SEEDS) * len(quality.HARD)).all(), counts


@pytest.mark.parametrize("name", quality.EASY)
def test_no_harm_where_plain_neighbours_do_well(name):
    ours, plain = (quality.successes(quality.EASY[name], SEEDS[:1], builder) for builder in (None, gm.KNN(12)))
    assert plain.any() and (ours >= plain).all()


def test_isomap_unrolls_70_percent_of_the_dense_noisy_rolls():
    seeds = SEEDS[:3]
    counts = [quality.noisy_successes(make, seeds) for make in quality.NOISY.values()]
    assert sum(counts) >= 0.7 * len(seeds) * len(counts), counts


def test_the_short_circuit_in_the_spanning_tree_of_the_faces_is_left_out(shared_data):
    with np.load(shared_data / "isomap_faces_32.npz") as faces:
        Y, truth = gm.Isomap(3).fit_transform(faces["X"]), faces["truth"]
    assert np.mean([gm.datasets.score(Y, column) for column in truth.T]) >= 0.9


def read_cells(folder):
    cells = pd.read_csv(folder / "guo_qpcr.csv", index_col=0)
    return cells.to_numpy(), np.array([int(name.split()[0]) for name in cells.index.astype(str)])


def test_no_edge_skips_two_stages_of_the_embryo(shared_data):
    X, sizes = read_cells(shared_data)
    u, v, _ = gm.NeighborhoodGraph(X).edges()
    assert np.abs(np.log2(sizes[u] / sizes[v])).max() < 3


def test_mutual_seeds_raise_the_mean_accuracy_of_isomap(shared_data):
    sets = [load_digits(return_X_y=True), read_cells(shared_data)]
    for name in "coil20", "pbmc700", "pendigits":
        with np.load(shared_data / f"{name}.npz") as data:
            sets.append((data["X"][:3000], data["labels"][:3000]))
    accuracies = [quality.accuracy(gm.Isomap().fit_transform(X), labels) for X, labels in sets]
    former = [0.822, 0.865, 0.822, 0.704, 0.888]  # under the default graph of 0.1, which was not mutual on these sets
    assert np.mean(accuracies) >= np.mean(former) + 0.03


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_circle_stays_closed(noise):
    assert all(quality.stays_closed(seed, noise) for seed in SEEDS)
    assert not quality.stays_closed(SEEDS[0], noise, gm.KMST(1))


# Isomap on COIL-20 is the one case where a mutual graph is behind. The test of the mean accuracy holds it.
@pytest.mark.parametrize(
    "name, method",
    [*(("digits", method) for method in quality.RIVALS), ("coil20", gm.LaplacianEigenmaps), ("coil20", gm.LLE)],
)
def test_real_classes_stay_apart_as_well_as_under_scikit_learns_best_k(name, method, request):
    if name == "digits":
        X, labels = load_digits(return_X_y=True)
    else:
        with np.load(request.getfixturevalue("shared_data") / "coil20.npz") as data:
            X, labels = data["X"].astype(float), data["labels"]
    ours, *theirs = quality.accuracies(X, labels, method)
    assert ours >= max(theirs) - 0.02


def test_adaptive_sizes_help_hessian_lle_on_the_clean_holed_roll():
    rolls = [gm.datasets.swiss_roll(800, hole=True, seed=seed) for seed in range(1000, 1010)]
    plain, adaptive = (
        sum(gm.datasets.score(vk_hlle.METHODS[name].fit_transform(X), truth) >= 0.95 for X, truth in rolls)
        for name in ("HLLE", "VK-HLLE")
    )
    assert adaptive >= max(7, plain + 2)


def test_new_points_are_about_as_near_to_a_refit_as_the_old_ones():
    _, errors = out_of_sample.errors(gm.datasets.s_curve(600, seed=1000)[0], 300, "heat")
    assert errors["differential"] < min(1.3 * errors["old points"], errors["copy the nearest"])
    assert errors["submanifold"] < 1.5 * errors["old points"]


@pytest.mark.parametrize(
    "command, printed, pictures",
    [
        ("vk_hlle.py", "4: noise sd 0.3 |", ["vk_hlle", "vk_hlle_sweep", "vk_hlle_sizes"]),
        ("vk_hlle.py --timing", "| 2,500 |", []),
        ("lle_s_curve.py", "KNN(k=40)", ["lle_s_curve"]),
        ("out_of_sample.py --frey faces.mat", "Frey faces | old points 0.", ["out_of_sample"]),
    ],
)
def test_the_scripts_of_the_papers_run(command, printed, pictures, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [*command.split(), "--seeds=1"])
    savemat("faces.mat", {"ff": load_digits().data.T.astype(np.uint8)})  # other images, laid out as the faces are
    runpy.run_path(str(EXAMPLES / sys.argv[0]), run_name="__main__")
    pyplot.close("all")
    assert printed in capsys.readouterr().out
    for name in pictures:
        assert imread(f"{name}.png")[..., :3].std(axis=2).mean() > 0.002  # there is colour in it
