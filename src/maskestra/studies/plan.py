"""From a study's YAML to its runs, each of which stands once however many rows share it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from maskestra import configs
from maskestra.corpora import corpus_of
from maskestra.errors import InputError, foreign
from maskestra.files import check_exists, digest, file_digest
from maskestra.studies.spec import Flags, Layer, Rules, Step, Study

_FILES = ("train", "val", "test", "references", "roles", "init_from")
_OWN = ("--out", "--ckpt_path", "--print_config")
_OF_FINE_TUNING = ("--model.heads", "--model.without", "--monitor", "--data.fraction")


@dataclass(frozen=True)
class Run:
    key: str  # a digest of all that decides its result
    label: str
    step: Step
    flags: tuple[str, ...]
    rules: Rules | None
    needs: tuple[Run, ...]

    @property
    def name(self) -> str:
        return f"{slug(self.label)}-{self.key}"


@dataclass(frozen=True)
class Row:
    table: str
    group: str
    name: str
    runs: tuple[Run, ...]  # one a seed, or a single one if seeds do not apply
    published: Sequence[float | None]


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower())[:60].strip("-") or "table"


def flags_in(given: Flags) -> list[str]:
    """Each as --name=value."""
    with foreign(f"The flags {given!r:.80} cannot be read"):
        words, flags = iter(shlex.split(given) if isinstance(given, str) else given), []
    for word in words:
        if word.partition("=")[0] in _OWN:
            raise InputError(f"{word.partition('=')[0]} is for the study to set in its runs.")
        value = None if "=" in word else next(words, "--")
        if not word.startswith("--") or (value or "").startswith("--"):
            raise InputError(f"Expected a flag of maskestra fit with its value, not {word}.")
        flags.append(word if value is None else f"{word}={value}")
    return flags


def users_layer(words: list[str]) -> Layer:
    """A flag goes to every step, unless it names one or is about the heads of the last."""
    own: dict[str, list[str]] = {"flags": [], "pretrain": [], "fit": []}
    for flag in flags_in(words):
        step, _, rest = flag[2:].partition(".")
        if step in ("pretrain", "fit"):
            own[step].append(f"--{rest}")
        else:
            own["fit" if flag.startswith(_OF_FINE_TUNING) else "flags"].append(flag)
    return Layer(flags=own["flags"], pretrain=own["pretrain"], fit=own["fit"])


class Plan:
    def __init__(self, study: Study, users: Layer, full: bool) -> None:
        self.study, self.users, self.full = study, users, full
        self.runs: dict[str, Run] = {}  # by key, each after those that it needs
        self.rows: list[Row] = []
        self._contents = cache(_contents)
        if len({*map(slug, study.tables)}) < len(study.tables):
            raise InputError("Two tables' names differ only in case or punctuation.")
        for table_name, table in study.tables.items():
            for group_name, group in table.groups.items():
                rows = group.rows or table.rows
                for name, figures in group.published.items():
                    if name not in rows or len(figures) != len(table.metrics):
                        raise InputError(
                            f"{table_name}, {group_name}: published must give a row's name, and "
                            f"a figure or null for each metric, which {name} does not."
                        )
                for name, row in rows.items():
                    names = table_name, group_name, name
                    runs = self._runs_of([*zip(names, (table, group, row), strict=True)])
                    self.rows.append(Row(*names, runs, group.published.get(name, ())))

    def _layers(self, own: list[Layer]) -> list[Layer]:
        """In the order in which they override each other."""
        given = [flag for step in (self.users.flags, self.users.fit) for flag in step]
        if not any(flag.startswith("--data.train=") for flag in given):
            own = [part for layer in own for part in (layer, layer.corpus) if part]
        small = [layer.small for layer in own if layer.small and not self.full]
        return [*own, *small, self.users]

    def _runs_of(self, named: list[tuple[str, Layer]]) -> tuple[Run, ...]:
        """Of a row, given its table, its group and itself."""
        layers = self._layers([self.study, *(layer for _, layer in named)])

        def shared(step: Step) -> str:
            """A run that rows share is named for what decides it."""
            return " ".join([step, *(name for name, x in named if x.flags or getattr(x, step))])

        def flags(step: Step) -> list[str]:
            """Configs come first, or they would undo the flags before them."""
            own = ({"pretrain": x.pretrain, "fit": x.fit}.get(step, "") for x in layers)
            parts = chain.from_iterable(zip((x.flags for x in layers), own, strict=True))
            found = [flag for part in parts for flag in flags_in(part)]
            return sorted(found, key=lambda flag: not flag.startswith("--config="))

        steps = next((layer.steps for layer in reversed(layers) if layer.steps), ["fit"])
        label, needs = " ".join(name for name, _ in named if name), []
        if "pretrain" in steps:
            needs.append(self._run(shared("pretrain"), "pretrain", flags("pretrain"), None, ()))
        if "attach" in steps:
            rules = next((layer.attach for layer in reversed(layers) if layer.attach), Rules())
            data = [flag for flag in flags("attach") if flag.startswith("--data.")]
            needs.append(self._run(shared("attach"), "attach", data, rules, ()))
        if "fit" not in steps:
            return (needs[-1],)
        return tuple(
            self._run(
                f"{label} seed {seed}",
                "fit",
                [*flags("fit"), f"--seed_everything={seed}"],
                None,
                tuple(needs),
            )
            for seed in dict.fromkeys(self.study.seeds)
        )

    def _run(
        self, label: str, step: Step, flags: list[str], rules: Rules | None, needs: tuple[Run, ...]
    ) -> Run:
        named = [
            *_named_files(flags),
            *([*rules.rules, rules.label_model, rules.dev] if rules else ()),
        ]
        contents = [self._contents(name) for name in named if name]
        key = digest(step, flags, rules, [run.key for run in needs], contents)[:10]
        return self.runs.setdefault(key, Run(key, label.strip(), step, tuple(flags), rules, needs))


def _named_files(flags: list[str]) -> Iterator[str]:
    """Whatever may be a file of the user's, in the flags and in their own configs."""
    for name, _, value in (flag.partition("=") for flag in flags):
        if name == "--config":
            if (path := configs.find(value)) not in configs.shipped().values():
                yield value
                with foreign(f"{value} is not YAML"):
                    yield from _paths(yaml.safe_load(path.read_bytes()), False)
        elif {*name.rstrip("+").split(".")}.isdisjoint(_FILES) or value == "null":
            continue
        elif value.startswith(("[", "{")):
            with foreign(f"{name}: its list cannot be read"):
                yield from _paths(yaml.safe_load(value), True)
        else:
            if name.endswith(_FILES) and not corpus_of(value):
                check_exists(Path(value).expanduser())
            yield value


def _paths(value: Any, wanted: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _paths(part, wanted or str(key).rpartition(".")[2] in _FILES)
    elif isinstance(value, list):
        for part in value:
            yield from _paths(part, wanted)
    elif wanted and value is not None:
        yield str(value)


def _contents(name: str) -> list[str]:
    """Empty for a catalogue split or a shipped set, whose name says it all."""
    path = Path(name).expanduser()
    files = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    return [file_digest(file) for file in files if file.is_file()]
