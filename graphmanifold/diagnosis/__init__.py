"""What is wrong with a graph, where, and what mends it."""

from graphmanifold.diagnosis.report import Diagnosis, diagnose
from graphmanifold.diagnosis.words import Finding

__all__ = ["Diagnosis", "Finding", "diagnose"]
