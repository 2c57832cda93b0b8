"""One module for each topic. Each has a list `CASES`, and imports a peer only inside the function that calls it."""

import importlib
import pkgutil


def all_cases():
    """Every case of every module here, by name."""
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return {case.name: case for module in modules for case in module.CASES}
