"""Fingerprints of all that a run reads, so that a change in any of it makes a new run."""

import ast
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from maskestra.corpora import corpus_of
from maskestra.corpora.download import edition_of
from maskestra.errors import foreign
from maskestra.files import check_exists, digest, file_digest
from maskestra.studies.flags import settings_in
from maskestra.studies.spec import Rules
from maskestra.weak.sets import file_of

_NAME_FILES = ("train", "val", "test", "references", "roles", "init_from")  # these settings do


class Inputs:
    """Fingerprints the inputs of a study's runs, and reads each file only once."""

    def __init__(self, plugins: Sequence[str]) -> None:
        self._data = cache(_data_digests)
        self._code = cache(_code_digests)
        self._plugins = [self._code(Path(name).expanduser()) for name in plugins]

    def fingerprint(self, flags: Sequence[str], rules: Rules | None) -> str:
        """Return a digest of a run's configs, data, rules and plugins."""
        settings = list(settings_in(flags))
        _check_files(dict(settings))
        sources = [source for name, value in settings for source in _sources(name, value)]
        code = list(self._plugins)
        if rules is not None:
            sources += [rules.label_model, rules.dev] if rules.dev else [rules.label_model]
            code += [self._code(file_of(name)) for name in rules.rules]
        return digest(repr(settings), [self._data(source) for source in sources], code)


def _sources(name: str, value: Any) -> Iterator[str]:
    """Whatever in a setting may be a file, a folder or a catalogue split."""
    if set(name.rstrip("+").split(".")).isdisjoint(_NAME_FILES):
        return
    yield from _leaves(value)


def _check_files(settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        names_a_file = name.rpartition(".")[2] in _NAME_FILES and isinstance(value, str)
        if names_a_file and not corpus_of(value):
            check_exists(Path(value).expanduser())


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif value is not None:
        yield str(value)


def _data_digests(source: str) -> list[str]:
    corpus = corpus_of(source)
    if corpus is not None:
        return [edition_of(corpus)]
    path = Path(source).expanduser()
    files = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    return [file_digest(file) for file in files if file.is_file()]


def _code_digests(path: Path) -> list[str]:
    """Of a Python file and the modules beside it that it imports, without their comments."""
    files = [path] if path.is_file() else []  # loading it will say that it is missing
    digests = []
    for file in files:  # the list grows as imports are found
        with foreign(f"{file} cannot be read as Python"):
            tree = ast.parse(file.read_bytes())
        digests.append(digest(ast.unparse(tree)))
        for name in _imported_names(tree):
            neighbour = file.with_name(f"{name}.py")
            if neighbour.is_file() and neighbour not in files:
                files.append(neighbour)
    return digests


def _imported_names(tree: ast.AST) -> Iterator[str]:
    """The last part of each name that an import statement has."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.rpartition(".")[2]
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (alias.name.rpartition(".")[2] for alias in node.names)
