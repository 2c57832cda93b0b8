"""Each module has a list `CASES`, and imports a peer only inside the function that calls it."""

import importlib

from tests.benchmarks.harness import measure

TOPICS = {
    "Pictures": ["pictures"],
    "Search in real, wide data": ["wide"],
    "Search in synthetic data": ["graphs"],
    "Reuse of a search, and single queries": ["reuse"],
    "Builders": ["builders"],
    "Embedders": ["manifolds"],
    "Inspection": ["inspection"],
    "Changes and streams": ["streams", "windows", "keys"],
    "Files": ["stores"],
    "Scale": ["scale"],
}
"""The sections of docs/speed.md, and the modules of each."""


def cases_of(topic):
    return [case for name in TOPICS[topic] for case in importlib.import_module(f"{__name__}.{name}").CASES]


def all_cases():
    """Every case, by name."""
    return {case.name: case for topic in TOPICS for case in cases_of(topic)}


def jobs_by_topic():
    """The names that rows can have."""
    return {
        topic: [job for case in cases_of(topic) for job in [case.name, *(f"{case.name}, {v}" for v in case.variants)]]
        for topic in TOPICS
    }


def measure_by_name(name, scale):
    return measure(all_cases()[name], scale)
