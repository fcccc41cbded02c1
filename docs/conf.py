"""Sphinx settings. `make docs` builds the site, without using the network."""

import inspect
import re
import sys
from importlib.metadata import distribution

from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer

import graphclust

PACKAGE = distribution("graphclust")

project = "graphclust"
release = PACKAGE.version
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = f"graphclust {release}"
html_show_copyright = False

# Headings get the same anchors as on a git host, so one link works in both places.
myst_heading_anchors = 4

# `name` in a docstring links to that object if it is documented, and is shown as code if not.
default_role = "py:obj"
autodoc_default_options = {
    # A module's members are taken from its __all__.
    "members": True,
    "show-inheritance": True,
    # scikit-learn adds this method to every estimator.
    "exclude-members": "set_fit_request,set_predict_request",
}
# Otherwise a method that overrides one of PyTorch's would repeat PyTorch's text.
autodoc_inherit_docstrings = False
# The docstrings give the types. In a signature, NumPy's aliases would expand to several lines.
autodoc_typehints = "none"
add_module_names = False
toc_object_entries_show_parents = "hide"
napoleon_google_docstring = False
napoleon_use_rtype = False
# Attributes are listed like parameters. Without the second setting, that list would show
# `labels_` without its underscore.
napoleon_use_ivar = True
strip_signature_backslash = True


def append_built_in_methods(app: Sphinx, page: str, source: list[str]) -> None:
    """Add a section for each registered method to the page of built-in methods."""
    if page != "api/methods":
        return
    entry_points = PACKAGE.entry_points.select(group="graphclust.methods")
    for name in sorted(entry_points.names):
        source[0] += _method_section(name, entry_points[name].value.replace(":", "."))


def _method_section(name: str, class_path: str) -> str:
    """Return the class's docstring, and the parameters that `graphclust methods NAME` lists."""
    lines = ["", name, "-" * len(name), ""]
    lines += [f".. autoclass:: {class_path}", "   :no-members:", ""]
    (description,) = graphclust.methods(name)
    for parameter in description["params"]:
        text = f"{parameter['doc']} Takes {parameter['allowed']}."
        if parameter["search"]:
            text += f" Tuned over {parameter['search']}."
        lines += [f"``{parameter['name']} = {parameter['default']!r}``", f"   {_escaped(text)}", ""]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    """Keep the symbols in a parameter's help, which is plain text, from being read as markup."""
    return re.sub(r"([*|_])", r"\\\1", text)


def append_constants(
    app: Sphinx, kind: str, name: str, module: object, options: object, lines: list[str]
) -> None:
    """List a module's constants and type aliases, which autodoc misses if they were imported."""
    if kind != "module":
        return
    for member_name in module.__all__:
        value = getattr(module, member_name)
        if _is_constant(value):
            lines += ["", f".. py:data:: {member_name}", ""]
            lines += [f"   {line}" for line in _describe_constant(member_name, value)]
    lines.append("")


def _is_constant(value: object) -> bool:
    return not (inspect.isclass(value) or inspect.isroutine(value))


def _describe_constant(name: str, value: object) -> list[str]:
    """Return the ``#:`` comment above a constant's definition, or else its value or its class."""
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("graphclust.") and vars(module).get(name) is value:
            comments = ModuleAnalyzer.for_module(module_name).find_attr_docs()
            if ("", name) in comments:
                return comments["", name]
    # An address in memory would tell the reader nothing.
    if " at 0x" in repr(value):
        return [f"An instance of `{type(value).__name__}`."]
    return [f"``{value!r}``"]


def skip_described_members(
    app: Sphinx, parent_kind: str, name: str, member: object, skip: bool, options: object
) -> bool | None:
    """Skip constants, and the fields of named tuples, which their class's docstring describes."""
    is_tuple_field = type(member).__name__ == "_tuplegetter"
    if is_tuple_field or (parent_kind == "module" and _is_constant(member)):
        return True
    return None


def setup(app: Sphinx) -> None:
    """Register the hooks above."""
    app.connect("source-read", append_built_in_methods)
    app.connect("autodoc-process-docstring", append_constants)
    app.connect("autodoc-skip-member", skip_described_members)
