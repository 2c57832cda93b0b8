"""What is wrong with a graph, where, and what mends it."""

from graphmanifold.diagnosis.findings import Finding
from graphmanifold.diagnosis.report import Diagnosis, diagnose

__all__ = ["Diagnosis", "Finding", "diagnose"]
