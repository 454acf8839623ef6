"""A study's YAML: tables of groups of rows, each of which adds flags to those above it."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import yaml

from maskestra.errors import InputError, foreign

Step = Literal["pretrain", "attach", "fit"]
Flags = str | list[str]  # as on a command line, or one flag an item
Metric = Annotated[str, msgspec.Meta(pattern=r"^(train|val|test)/.+")]
L = TypeVar("L", bound="Layer")
_NOT_EMPTY = msgspec.Meta(min_length=1)


class Rules(msgspec.Struct, forbid_unknown_fields=True, frozen=True, omit_defaults=True):
    """The settings of `maskestra attach`."""

    rules: tuple[str, ...] = ("chat",)
    label_model: str = "rivals"
    dev: str | None = None
    distance: int | None = None
    decoding: Literal["parents", "pairs"] | None = None
    threshold: float | None = None
    acts: str = "act"


class Layer(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """What a study, a table, a group or a row says of its runs."""

    steps: Annotated[list[Step], _NOT_EMPTY] | None = None
    flags: Flags = ""  # for every step
    pretrain: Flags = ""
    fit: Flags = ""
    attach: Rules | None = None
    small: Layer | None = None  # left out by --full
    corpus: Layer | None = None  # left out when the user names --data.train


Rows = Annotated[dict[str, Layer], _NOT_EMPTY]


class Group(Layer, kw_only=True):
    """Rows that are compared with their first."""

    rows: Rows | None = None  # by default, the table's
    published: dict[str, list[float | None]] = {}


class Table(Layer, kw_only=True):
    """Groups of rows that share their metrics."""

    metrics: Annotated[list[Metric], _NOT_EMPTY]
    title: str = ""
    curve: Metric | None = None  # what is plotted against the steps
    by_labels: bool = False  # whether its groups differ in their number of labelled dialogues
    groups: Annotated[dict[str, Group], _NOT_EMPTY] = msgspec.field(
        default_factory=lambda: {"": Group()}
    )
    rows: Rows = msgspec.field(default_factory=lambda: {"": Layer()})


class Study(Layer, kw_only=True):
    """A whole study: its tables, and the seeds of fine-tuning."""

    tables: Annotated[dict[str, Table], _NOT_EMPTY]
    seeds: Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], _NOT_EMPTY] = msgspec.field(
        default_factory=lambda: [0, 1, 2]
    )


_CHILDREN: dict[str, type[Layer]] = {"tables": Table, "groups": Group, "rows": Layer}


class _Mapping(dict[Any, Any]):
    """A mapping that knows its line in the file."""

    line = 1


class _Loader(yaml.SafeLoader):
    """Keys stay text, so that a row can be called 0.10 or no, and none may stand twice."""

    def mapping(self, node: yaml.MappingNode) -> _Mapping:
        seen = set()
        for key, _ in node.value:
            if key.value == "<<":  # a merge
                continue
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} stands twice", key.start_mark)
            key.tag = "tag:yaml.org,2002:str"
            seen.add(key.value)
        found = _Mapping(self.construct_mapping(node, deep=True))
        found.line = node.start_mark.line + 1
        return found


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.mapping)


def read_study(path: Path) -> Study:
    """Read and check a study's YAML. A mistake is named with its line."""
    with foreign(f"{path} is not a study's YAML"):
        try:
            return _converted(yaml.load(path.read_bytes(), _Loader), Study, path, 1)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{path}, line {line}: {error.problem}.") from None


def _converted(given: Any, kind: type[L], path: Path, line: int) -> L:
    """Convert from the rows up, so that a mistake has its line. An empty value counts as absent."""
    line = getattr(given, "line", line)
    if given is None:
        given = {}
    if isinstance(given, dict):
        given = {key: value for key, value in given.items() if value is not None}
        for key, child_kind in _CHILDREN.items():
            children = given.get(key)
            if isinstance(children, _Mapping):
                given[key] = {
                    name: _converted(child, child_kind, path, children.line)
                    for name, child in children.items()
                }
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}, line {line}: {error}.") from None
