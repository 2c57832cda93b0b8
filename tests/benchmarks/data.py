"""Seeded points of several shapes. Each function takes their number."""

import numpy as np

import graphmanifold as gm


def roll(n):
    return gm.datasets.swiss_roll(n)[0]


def s_curve(n):
    return gm.datasets.s_curve(n)[0]


def cube(n):
    return np.random.default_rng(0).random((n, 3))


def clusters(n, width=3):
    """Twenty Gaussian clusters, whose spreads differ up to tenfold."""
    random = np.random.default_rng(0)
    centres, spreads, labels = random.normal(0, 5, (20, width)), np.geomspace(0.2, 2, 20), random.integers(20, size=n)
    return centres[labels] + spreads[labels, None] * random.normal(size=(n, width))


def gaussian(n, width):
    return np.random.default_rng(0).normal(size=(n, width))


def curved(n, dimension, width):
    """A box with unequal sides, bent smoothly into `width` columns."""
    random = np.random.default_rng(0)
    waves, phases = random.normal(size=(dimension, width)), random.uniform(0, 2 * np.pi, width)
    sides = np.r_[2.0, 1.5, np.ones(dimension - 2)]
    return np.sin((random.random((n, dimension)) * sides) @ waves / 2 + phases)
