"""Our speed beside that of other libraries: ``python -m tests.benchmarks``."""
