"""A monitor of three sensors that can be killed at any moment, and resumes with the same picture.

Run it, stop it with Ctrl-C or kill, and run it again. All that it knows is in monitor.db.
"""

import argparse
import time

import numpy as np
import pandas as pd

import graphmanifold as gm

TYPICAL_SPREAD = pd.Series({"temperature": 2.0, "humidity": 5.0, "co2": 200.0})
"""Each column is divided by this, so that no unit drowns the others. It must not change between runs."""
ALARM = 10
"""Drifting readings score above 2.5 now and then, so the alarm is set higher."""
BATCH = 20
WARM_UP = 300


def sensor_log():
    """Twelve hours of a room, minute by minute. The temperature sensor gives one wild reading, at 09:10."""
    minutes = np.arange(720)
    phase = 2 * np.pi * minutes / 240
    signals = np.column_stack([np.sin(phase), np.cos(phase), np.sin(2 * phase)])
    signals += np.random.default_rng(0).normal(0, 0.05, signals.shape)
    signals[550, 0] += 6
    stamps = pd.date_range("2024-03-01", periods=len(minutes), freq="min", tz="UTC")
    return pd.DataFrame([21, 40, 700] + signals * TYPICAL_SPREAD.to_numpy(), stamps, TYPICAL_SPREAD.index)


def resume(path, readings):
    """The monitor as it was last saved, or a new one."""
    try:
        return gm.Embedder.open(path)
    except gm.errors.GraphNotFoundError:
        return gm.Isomap(window="5h").partial_fit(readings.iloc[:WARM_UP], properties={"novelty": np.nan})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", default="monitor.db")
    parser.add_argument("--pause", type=float, default=0.5, help="the seconds between batches")
    arguments = parser.parse_args()

    readings = sensor_log() / TYPICAL_SPREAD
    monitor = resume(arguments.path, readings)
    unseen = readings[readings.index > monitor.graph_.labels.max()]
    for start in range(0, len(unseen), BATCH):
        batch = unseen.iloc[start : start + BATCH]
        novelty = monitor.novelty(batch)  # before the batch joins the window, where it would be its own neighbour
        for stamp in batch.index[novelty > ALARM]:
            print(f"{stamp:%H:%M} ALARM", flush=True)  # before the save, so that a kill may repeat it but not lose it
        monitor.partial_fit(batch, properties={"novelty": novelty})
        monitor.save(arguments.path, overwrite=True)
        print(f"{batch.index[-1]:%H:%M} saved, at {monitor.embedding_[-1].round(2)}", flush=True)
        time.sleep(arguments.pause)


if __name__ == "__main__":
    main()
