"""Sphinx's settings. Build the site with ``sphinx-build -W docs build/site``."""

import graphmanifold

project = "graphmanifold"
release = graphmanifold.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]

html_theme = "furo"
html_title = f"graphmanifold {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["_static"]
html_css_files = ["wide.css"]

default_role = "literal"
smartquotes = False  # the docstrings quote Python's strings
myst_heading_anchors = 3

autodoc_typehints = "none"
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
numpydoc_show_class_members = False


def skip_foreign_members(app, what, name, member, skip, options):
    """Leave out what a class inherits from Python and scikit-learn, which have manuals of their own."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    return skip or not (getattr(function, "__module__", None) or "").startswith("graphmanifold")


def setup(app):
    app.connect("autodoc-skip-member", skip_foreign_members)
