"""From a study's YAML to its runs. Rows that need the same run share it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from maskestra.errors import InputError
from maskestra.files import digest
from maskestra.studies.flags import flags_in
from maskestra.studies.inputs import Inputs
from maskestra.studies.spec import Layer, Rules, Step, Study, Table
from maskestra.studies.twins import check_same_encoder


@dataclass(frozen=True)
class Run:
    """One step with its settings, and the runs whose output it starts from."""

    key: str  # a digest of all that decides its result
    label: str
    step: Step
    flags: tuple[str, ...]
    rules: Rules | None
    needs: tuple[Run, ...]

    @property
    def name(self) -> str:
        """The name of its folder and its files."""
        return f"{slug(self.label)}-{self.key}"

    @property
    def settings(self) -> str:
        """Its flags as on a command line, followed by the settings of its rules."""
        rules = f" {msgspec.json.encode(self.rules).decode()}" if self.rules else ""
        return shlex.join(self.flags) + rules


@dataclass(frozen=True)
class Row:
    """One line of a table."""

    table: str
    group: str
    name: str
    runs: tuple[Run, ...]  # one a seed, or a single one if seeds do not apply
    published: Sequence[float | None]

    @property
    def step(self) -> Step:
        """Its last step, which is the one that is scored."""
        return self.runs[0].step


def slug(name: str) -> str:
    """Make a name fit for a file."""
    return re.sub(r"[\W_]+", "-", name.lower())[:60].strip("-") or "table"


class Plan:
    """A study's rows and runs, given the user's flags and plugins and whether it is `--full`."""

    def __init__(self, study: Study, users: Layer, full: bool, plugins: Sequence[str] = ()) -> None:
        self.study = study
        self.users = users
        self.full = full
        self.seeds = list(dict.fromkeys(study.seeds))
        self.runs: dict[str, Run] = {}  # by key, each after those that it needs
        self.rows: list[Row] = []
        self._inputs = Inputs(plugins)
        if len({slug(name) for name in study.tables}) < len(study.tables):
            raise InputError("Two tables' names differ only in case or punctuation.")
        for name, table in study.tables.items():
            rows = self._rows_of(name, table)
            _check_twins(rows)
            self.rows += rows

    def _rows_of(self, table_name: str, table: Table) -> list[Row]:
        found = []
        for group_name, group in table.groups.items():
            rows = group.rows or table.rows
            for name, figures in group.published.items():
                if name not in rows or len(figures) != len(table.metrics):
                    raise InputError(
                        f"{table_name}, {group_name}: published must give a row's name, and "
                        f"a figure or null for each metric, which {name} does not."
                    )
            for name, row in rows.items():
                runs = self._runs_of([(table_name, table), (group_name, group), (name, row)])
                found.append(Row(table_name, group_name, name, runs, group.published.get(name, ())))
        return found

    def _runs_of(self, named: list[tuple[str, Layer]]) -> tuple[Run, ...]:
        """The runs that a row scores, given its table, its group and itself with their names."""
        layers = self._layers([self.study, *(layer for _, layer in named)])
        steps = next((layer.steps for layer in reversed(layers) if layer.steps), ["fit"])

        needs = []
        if "pretrain" in steps:
            label = _shared_label("pretrain", named)
            needs.append(self._run(label, "pretrain", _flags_of("pretrain", layers)))
        if "attach" in steps:
            rules = next((layer.attach for layer in reversed(layers) if layer.attach), Rules())
            data = [flag for flag in _flags_of("attach", layers) if flag.startswith("--data.")]
            needs.append(self._run(_shared_label("attach", named), "attach", data, rules))
        if "fit" not in steps:
            return (needs[-1],)

        label = " ".join(name for name, _ in named if name)
        runs = []
        for seed in self.seeds:
            flags = [*_flags_of("fit", layers), f"--seed_everything={seed}"]
            runs.append(self._run(f"{label} seed {seed}", "fit", flags, needs=tuple(needs)))
        return tuple(runs)

    def _layers(self, own: list[Layer]) -> list[Layer]:
        """All that applies to a row, in the order in which it overrides what came before."""
        users_flags = [*self.users.flags, *self.users.fit]
        has_own_data = any(flag.startswith("--data.train=") for flag in users_flags)
        layers = []
        for layer in own:
            layers.append(layer)
            if layer.corpus and not has_own_data:
                layers.append(layer.corpus)
        small = [layer.small for layer in layers if layer.small and not self.full]
        return [*layers, *small, self.users]

    def _run(
        self,
        label: str,
        step: Step,
        flags: list[str],
        rules: Rules | None = None,
        needs: tuple[Run, ...] = (),
    ) -> Run:
        """The plan's run with these settings, which is added if it is new."""
        inputs = self._inputs.fingerprint(flags, rules)
        key = digest(step, flags, rules, [run.key for run in needs], inputs)[:10]
        return self.runs.setdefault(key, Run(key, label.strip(), step, tuple(flags), rules, needs))


def _flags_of(step: Step, layers: list[Layer]) -> list[str]:
    """Configs come first, or they would undo the flags before them."""
    flags = []
    for layer in layers:
        flags += flags_in(layer.flags)
        if step != "attach":
            flags += flags_in(getattr(layer, step))
    return sorted(flags, key=lambda flag: not flag.startswith("--config="))


def _shared_label(step: Step, named: list[tuple[str, Layer]]) -> str:
    """A run that rows share is named after those of table, group and row that decide it."""
    deciding = [name for name, layer in named if layer.flags or getattr(layer, step)]
    return " ".join([step, *deciding])


def _check_twins(rows: list[Row]) -> None:
    """Twins are two rows of a table that differ only in having the step `pretrain`."""
    fitted = [(row, row.runs[0]) for row in rows if row.step == "fit"]
    settings = {(run.flags, run.needs) for _, run in fitted}
    for row, run in fitted:
        if not run.needs or run.needs[0].step != "pretrain":
            continue
        pretraining = run.needs[0]
        has_twin = (run.flags, run.needs[1:]) in settings
        if has_twin:
            where = ", ".join(name for name in (row.table, row.group, row.name) if name)
            check_same_encoder(pretraining.flags, run.flags, where)
