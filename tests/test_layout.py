"""Imports run one way: see docs/development.md."""

import ast
from graphlib import TopologicalSorter

from conftest import ROOT

EVERYWHERE = {"errors", "files"}
MAY_IMPORT = {
    "errors": set(),
    "files": set(),
    "methods": set(),
    "reading": set(),
    "engine": set(),
    "study": {"methods", "reading", "engine"},
    "screening": {"methods", "reading"},
    "display": {"methods", "reading", "engine", "study", "screening"},
}
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("sldal/**/*.py")
}


def imports(module):
    """The modules of sldal that `module` imports anywhere, inside functions too."""
    found = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            found |= {name.name for name in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module}: write imports in full"
            names = (f"{node.module}.{name.name}" for name in node.names)
            found |= {name if name in SOURCES else node.module for name in names}
    return {name for name in found if name.split(".")[0] == "sldal"}


def folder(module):
    return [*module.split("."), "__init__"][1]


def test_the_top_level_holds_nothing_else():
    assert {*map(folder, SOURCES)} == {*MAY_IMPORT, "__init__", "aliases", "api", "cli"}


def test_each_folder_imports_only_what_it_may():
    for module in SOURCES:
        assert imports(module) <= SOURCES.keys(), f"{module} uses a released path"
        if (own := folder(module)) in MAY_IMPORT:
            assert {*map(folder, imports(module))} <= {own} | MAY_IMPORT[own] | EVERYWHERE, module


def test_no_import_cycle():
    order = TopologicalSorter({module: imports(module) for module in SOURCES}).static_order()
    assert set(order) == SOURCES.keys()
