"""What a case is, and how it is measured."""

import time
import tracemalloc
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

SMALLEST = 500
"""The size of a warm-up, and the least to which a case is scaled."""
LONG = 10
"""A first run of so many seconds is not repeated, since loading kernels is a small part of it."""


class Agreement(NamedTuple):
    holds: bool
    note: str


@dataclass
class Peer:
    name: str
    run: Callable
    target: float | None = None
    """The least ratio of its time to ours. None only shows the ratio."""
    compare: Callable[..., Agreement] | None = None
    """Takes our result and the peer's. None where the peer is a baseline that does another job."""


@dataclass
class Case:
    """`ours` and each peer take `data(n)`, which is made outside the timing."""

    name: str
    data: Callable
    n: int
    ours: Callable
    peers: Sequence[Peer]
    variants: Mapping[str, Callable] = field(default_factory=dict)
    """Other calls of ours, held to the same run of each peer. Their results differ, and are not compared."""
    memory_limit: Callable | None = None
    """From the data, the most bytes that we may take."""


@dataclass
class Script:
    """A job that changes its data, and so cannot be repeated. It times itself."""

    name: str
    n: int
    run: Callable
    """From the size and the scale, the rows. The `job` of each is one of `variants`."""
    variants: Sequence[str]


class Row(NamedTuple):
    job: str
    seconds: float
    peak: int
    memory_limit: float | None
    peer: str
    peer_seconds: float
    target: float | None
    agreement: Agreement | None

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds

    @property
    def is_wrong(self):
        return self.agreement is not None and not self.agreement.holds

    @property
    def is_met(self):
        is_small = self.memory_limit is None or self.peak <= self.memory_limit
        return self.ratio >= (self.target or 0) and is_small and not self.is_wrong


def best_jobs(X):
    """scikit-learn's best `n_jobs`: on few points, starting its threads takes longer than the job."""
    return -1 if X.shape[0] > SMALLEST else None


def best_time(call, budget):
    """The least seconds and the result, of up to 20 runs. None starts once `budget` seconds are spent."""
    times = []
    while not times or (sum(times) < budget and len(times) < 20):
        result = None  # so that two results are never held at once
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_bytes(call):
    """The most that a call holds at once, through Python, numpy and numba."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def measure(case, scale=1.0):
    """One row for each peer, for `ours` and then for each variant."""
    n = max(round(case.n * scale), min(SMALLEST, case.n))
    if isinstance(case, Script):
        with warnings.catch_warnings(action="ignore"):
            case.run(SMALLEST, 0)
            return [row._replace(job=f"{case.name}, {row.job}") for row in case.run(n, min(scale, 1))]
    data, small = case.data(n), case.data(min(SMALLEST, n))
    budget = min(scale, 1) * (1.5 if n > SMALLEST else 0.2)
    calls = {case.name: case.ours} | {f"{case.name}, {name}": call for name, call in case.variants.items()}
    with warnings.catch_warnings(action="ignore"):
        ours = {}
        for job, call in calls.items():
            call(small)
            seconds, result = best_time(partial(call, data), 0)  # at this size it may load other kernels
            if seconds < LONG:
                seconds, result = best_time(partial(call, data), budget)
            ours[job] = peak_bytes(partial(call, data)), seconds, result
        limit, theirs = case.memory_limit and case.memory_limit(data), []
        for peer in case.peers:
            peer.run(small)
            seconds, result = best_time(partial(peer.run, data), budget)
            theirs.append((peer, seconds, peer.compare and peer.compare(ours[case.name][2], result)))
    return [
        Row(job, seconds, peak, limit, peer.name, peer_seconds, peer.target, agreement if job == case.name else None)
        for job, (peak, seconds, _) in ours.items()
        for peer, peer_seconds, agreement in theirs
    ]


def growth(name, data, n, ours):
    """Ten times the points may cost 20 times the time and 12 times the memory."""

    def on_a_tenth(both):
        return ours(both[1])

    return Case(
        f"Growth: {name}",
        lambda n: (data(n), data(n // 10)),
        n,
        lambda both: ours(both[0]),
        [Peer("ours on a tenth", on_a_tenth, 1 / 20)],
        memory_limit=lambda both: 12 * peak_bytes(partial(on_a_tenth, both)),
    )
