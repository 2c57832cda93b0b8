"""Measure what docs/monitoring.md says of real sensors: python examples/sensors.py datatraining.txt

The file is the training set of Candanedo and Feldheim's "Occupancy Detection" data: 8,143 minutes in one office.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import graphmanifold as gm

WINDOW = "24h"
DAY = 1440
"""The rows in a window."""
BATCH = 30


def with_fault(readings, column, deviations):
    """The readings of a sensor that is off by so many of its standard deviations."""
    return readings.assign(**{column: readings[column] + deviations})


def units(readings, spread):
    """How well novelty tells a shifted sensor from a sound one, in the sensors' units and in scaled ones."""
    fitted, held_out = readings.iloc[::2], readings.iloc[1::2]
    truth = np.repeat([0, 1], len(held_out))
    for name, scale in ("raw", 1), ("scaled", spread):
        model = gm.Isomap(landmarks=50).fit(fitted / scale)
        for column in readings:
            both = pd.concat([held_out, with_fault(held_out, column, spread[column])])
            print(f"{name:7}{column:14} AUC {roc_auc_score(truth, model.novelty(both / scale)):.3f}")


def lasting_fault(scaled):
    """The median novelty of each batch after a sensor has shifted for good, and of the same minutes with no fault."""
    before, sound = scaled.iloc[DAY : 2 * DAY], scaled.iloc[2 * DAY :]
    faulty = with_fault(sound, "Temperature", 5)
    for name, readings, slides in ("window", faulty, True), ("fixed", faulty, False), ("no fault", sound, True):
        model = gm.Isomap(landmarks=50, window=WINDOW).fit(before)
        scores = []
        for start in range(0, 6 * BATCH, BATCH):
            batch = readings.iloc[start : start + BATCH]
            scores.append(np.median(model.novelty(batch)))
            if slides:
                model.partial_fit(batch)
        print(f"{name:9} novelty", *(f"{score:5.1f}" for score in scores))


def jumps(scaled):
    """How far the points that stay move in a step, over the size of the picture, apart from a common shift."""
    for kind in gm.Isomap, gm.NeighborEmbedding, gm.LaplacianEigenmaps, gm.LLE, gm.LTSA:
        model = kind(window=WINDOW).partial_fit(scaled.iloc[:DAY])
        moves = []
        for start in range(DAY, DAY + 48 * BATCH, BATCH):
            old = pd.DataFrame(model.embedding_, model.ids_)
            model.partial_fit(scaled.iloc[start : start + BATCH])
            old, new = old.align(pd.DataFrame(model.embedding_, model.ids_), join="inner")
            moves.append(np.sqrt((new - old).var().sum() / old.var().sum()))
        print(f"{kind.__name__:19} median {np.median(moves):.3f}, above 0.5 in {np.sum(np.array(moves) > 0.5)} of 48")


if __name__ == "__main__":
    warnings.simplefilter("ignore", gm.errors.GraphWarning)
    table = pd.read_csv(sys.argv[1])
    readings = table.set_index(pd.to_datetime(table.pop("date"))).drop(columns="Occupancy")
    spread = readings.iloc[:DAY].std()
    units(readings, spread)
    lasting_fault(readings / spread)
    jumps(readings / spread)
