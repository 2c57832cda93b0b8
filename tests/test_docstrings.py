"""Every public name has a full numpydoc."""

import inspect

import pytest
from numpydoc.validate import validate

import graphmanifold as gm
from graphmanifold.graph.change import Change
from graphmanifold.graph.geodesics import Geodesics

OPTIONAL = {
    "GL01",  # the summary may start on the line of the quotes
    "GL02",  # and a docstring of one line may end on it
    "ES01",  # an extended summary is not always needed
    "SA01",  # nor is "See Also"
}
MODULES = gm.datasets, gm.embedding, gm.errors, gm.plot, gm.stores


def is_ours(thing):
    thing = getattr(thing, "fget", None) or getattr(thing, "func", thing)  # of a property, or a cached one
    return (getattr(thing, "__module__", None) or "").startswith("graphmanifold")


def public_names():
    """The dotted name of each class, function, method and property that a user meets, with the object."""
    named = {f"graphmanifold.{name}": getattr(gm, name) for name in gm.__all__}
    named |= {f"{kind.__module__}.{kind.__name__}": kind for kind in (Change, Geodesics)}
    for module in MODULES:
        names = getattr(module, "__all__", [name for name in dir(module) if not name.startswith("_")])
        named |= {f"{module.__name__}.{name}": getattr(module, name) for name in names}
    seen = set()
    for name, thing in named.items():
        members = inspect.getmembers(thing) if inspect.isclass(thing) else []
        members = [(f"{name}.{key}", member) for key, member in members if not key.startswith("_")]
        for dotted, each in [(name, thing), *members]:
            key = getattr(each, "__func__", each)
            is_code = callable(each) or inspect.isdatadescriptor(each) or hasattr(each, "func")
            is_inherited = each.__doc__ is None and inspect.getdoc(each)  # `help` shows the overridden method's text
            if is_code and is_ours(each) and not is_inherited and key not in seen:
                seen.add(key)
                yield pytest.param(dotted, each, id=dotted.removeprefix("graphmanifold."))


@pytest.mark.parametrize(("name", "thing"), list(public_names()))
def test_a_public_name_has_a_full_numpydoc(name, thing):
    is_error = inspect.isclass(thing) and issubclass(thing, Exception)
    needs_no_example = is_error or not callable(thing) or getattr(thing, "__isabstractmethod__", False)
    optional = OPTIONAL | ({"EX01"} if needs_no_example else set())
    assert [error for error in validate(name)["errors"] if error[0] not in optional] == []
