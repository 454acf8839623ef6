"""Every module, and every public class, function and method, says what it is for."""

import ast
from functools import reduce
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ["src/maskestra", "heads", "encoders", "configs"]
DEFINITIONS = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def source_files():
    """Each file of the source, with the name under which it is imported."""
    for folder in FOLDERS:
        for file in sorted((ROOT / folder).rglob("*.py")):
            parts = file.relative_to(ROOT).with_suffix("").parts
            if parts[0] == "src":
                parts = parts[2:]
            yield file, ".".join(["maskestra", *parts]).removesuffix(".__init__")


def public_definitions(node, classes=()):
    """Each public definition, with the names of the classes around it.

    Dunder methods, the methods of a private class and whatever a function defines are not public.
    """
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, DEFINITIONS):
            yield from public_definitions(child, classes)  # such as those under an `if`
        elif not child.name.startswith("_"):
            yield child, classes
            if isinstance(child, ast.ClassDef):
                yield from public_definitions(child, (*classes, child.name))


def repeats_a_signature(definition):
    """Whether it is an overload or a property's setter, which are documented where they belong."""
    decorators = [ast.unparse(decorator) for decorator in definition.decorator_list]
    return any(name.endswith(("overload", ".setter")) for name in decorators)


def overrides(module, classes, method):
    owner = reduce(getattr, classes, import_module(module))
    return any(method in vars(base) for base in owner.__mro__[1:])


def undocumented(source, module):
    """The names in a module's source that need a docstring and have none."""
    tree = ast.parse(source)
    if not ast.get_docstring(tree):
        yield module
    for definition, classes in public_definitions(tree):
        if ast.get_docstring(definition) or repeats_a_signature(definition):
            continue
        if not (classes and overrides(module, classes, definition.name)):
            yield ".".join([module, *classes, definition.name])


def test_everything_public_has_a_docstring():
    missing = []
    for file, module in source_files():
        missing += undocumented(file.read_text("utf-8"), module)
    assert not missing, "These have no docstring:\n" + "\n".join(missing)


def test_every_folder_of_the_source_is_checked():
    modules = {module for _, module in source_files()}
    packages = {"maskestra", "maskestra.heads", "maskestra.encoders", "maskestra.configs"}
    assert modules >= {*packages, "maskestra.data.batch"}


def test_only_overrides_and_private_names_may_go_without():
    source = """
class Counter:
    def __missing__(self, key): ...
    def _private(self): ...
    def update(self): ...
    def most_common(self): ...

if True:
    def bare(): ...

def documented():
    "Says what it is for."
    def inner(): ...
"""
    assert list(undocumented(source, "collections")) == [
        "collections",
        "collections.Counter",
        "collections.Counter.most_common",
        "collections.bare",
    ]
