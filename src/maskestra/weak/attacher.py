"""From dialogues to dialogues with links."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np

from maskestra.dialogue import Dialogue, copies, runs
from maskestra.errors import InputError, listed
from maskestra.weak.decoding import Decoding, annotate, decode
from maskestra.weak.label_model import FORMAT, KINDS, MOST_DISTANCE, LabelModel
from maskestra.weak.report import RuleTable, gold_grid
from maskestra.weak.rivals import Rivals
from maskestra.weak.sets import SETS, Source, gather
from maskestra.weak.votes import Votes, cast

HELD = 100_000  # utterances at once. A label model is fitted on the first so many
Dialogues = Iterable[Mapping[str, Any]]


class Attacher:
    def __init__(
        self,
        rules: Source | list[Source] | None = None,
        label_model: str | PathLike[str] = "rivals",
        *,
        dev: Dialogues | None = None,
        distance: int | None = None,
        decoding: Decoding | None = None,
        threshold: float | None = None,
        acts: str = "act",
    ) -> None:
        """Rules and a label model, which is fitted on the first dialogues that it attaches.

        Args:
            rules: Shipped sets, Python files or rules. By default chat, or a saved model's sets.
            label_model: rivals, snorkel, paper, or the path of a saved one.
            dev: Dialogues with gold links, to tune on and to judge the rules by.
            distance: How far back a parent may lie. By default 10.
            decoding: With parents, the default, each unit gets its likeliest one. With pairs, only
                the threshold counts.
            threshold: The probability above which any candidate is a link.
            acts: The field that holds an utterance's acts, gold or predicted.
        """
        self.kind, self.acts, self.threshold = str(label_model), acts, threshold
        self.model = saved = None if label_model in KINDS else _saved(Path(label_model))
        if rules is None:
            rules = [name for name in SETS if saved and name in saved.sets] or "chat"
        sources = list(rules) if isinstance(rules, list | tuple) else [rules]
        self.sets = [name for name in SETS if name in sources]
        self.rules = gather(sources)
        self.distance = (saved.distance if saved else 10) if distance is None else distance
        self.decoding = decoding or (saved.decoding if saved else "parents")
        if not 1 <= self.distance <= MOST_DISTANCE:
            raise InputError(f"--distance must be from 1 to {MOST_DISTANCE}, not {distance}.")
        if self.decoding not in get_args(Decoding):
            raise InputError(f"--decoding must be parents or pairs, not {decoding}.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"--threshold must be from 0 to 1, not {threshold}.")
        self.dev = None if dev is None else [d for d in copies(dev) if d.links is not None]
        if self.dev is not None and not any(dialogue.links for dialogue in self.dev):
            raise InputError("--dev: these dialogues have no gold links.")
        if saved:
            self._match(saved)
        self._table = RuleTable(self.rules)
        if saved:
            self._tune(saved, refit=False)

    def _match(self, saved: LabelModel) -> None:
        named = {rule.name: rule for rule in self.rules}
        if named.keys() != set(saved.rules):
            lacking, extra = set(saved.rules) - named.keys(), named.keys() - set(saved.rules)
            raise InputError(
                f"{self.kind} was fitted with other rules. Name the same ones with --rules. "
                f"Missing: {listed(sorted(lacking), 5)}. Not in it: {listed(sorted(extra), 5)}."
            )
        if self.distance != saved.distance:
            raise InputError(f"--distance: {self.kind} was fitted for {saved.distance}.")
        self.rules = [named[name] for name in saved.rules]
        if self.decoding != saved.decoding and self.threshold is None and self.dev is None:
            raise InputError(
                f"--decoding: the threshold in {self.kind} is for {saved.decoding}. Give another "
                "with --threshold or --dev."
            )
        saved.decoding = self.decoding

    def attach(self, dialogues: Dialogues, explain: bool = False) -> Iterator[Dialogue]:
        """Yield a copy of each dialogue with predicted `links` and `candidates`, in order.

        Args:
            dialogues: Dialogues, or plain dicts of the same shape.
            explain: Whether each candidate lists the rules that voted `for` and `against` it.
        """
        for chunk in runs(copies(dialogues), HELD):
            votes = cast(self.rules, chunk, self.distance, self.acts)
            self._table.add(votes)
            self.model = self.model or self._fit(votes)
            self._annotate(chunk, votes, self.model, explain)
            yield from chunk

    def attach_dev(self, explain: bool = False) -> list[Dialogue]:
        """The `dev` dialogues with predicted links."""
        dev = list(copies(self.dev or ()))
        self._annotate(dev, self._dev_votes, self._fitted(), explain)
        return dev

    def table(self) -> list[dict[str, Any]]:
        """A row for each rule, over all that has been attached so far."""
        return self._table.rows(self._fitted().parameters.strengths())

    def save(self, path: str | PathLike[str]) -> None:
        self._fitted().save(Path(path))

    def _fitted(self) -> LabelModel:
        if self.model is None:
            raise InputError("The label model is not fitted yet: no dialogue has been attached.")
        return self.model

    def _fit(self, votes: Votes) -> LabelModel:
        votes = self._on_links(votes)
        parameters = KINDS[self.kind](votes)
        names = [rule.name for rule in self.rules]
        model = LabelModel(FORMAT, self.sets, names, self.distance, self.decoding, 1, parameters)
        model.guess_threshold(votes)
        self._tune(model, refit=True)
        return model

    def _tune(self, model: LabelModel, refit: bool) -> None:
        self._dev_votes = votes = cast(self.rules, self.dev or (), self.distance, self.acts)
        if self.dev:
            gold, links = gold_grid(self.dev, votes)
            self._table.judge(votes, gold, links)
            votes = self._on_links(votes)
            if refit and isinstance(model.parameters, Rivals):
                model.parameters = model.parameters.tuned(votes, gold)
            model.tune_threshold(votes, gold, links)
        if self.threshold is not None:
            model.threshold = self.threshold

    def _on_links(self, votes: Votes) -> Votes:
        """A rule with a relation denies only that relation, which says little of the link."""
        typed = np.array([rule.relation is not None for rule in self.rules])
        return replace(votes, patterns=votes.patterns * ~(typed & (votes.patterns == -1)))

    def _annotate(
        self, dialogues: Sequence[Dialogue], votes: Votes, model: LabelModel, explain: bool
    ) -> None:
        votes = self._on_links(votes)
        chances = model.parameters.chances(votes)
        chosen = decode(chances, votes.valid, model.decoding, model.threshold)
        # A link takes its relation from the strongest rule that voted for it and has one.
        names = np.array([*(rule.relation for rule in self.rules), None], object)
        strengths = np.array(model.parameters.strengths())
        able = (votes.patterns == 1) & np.array([name is not None for name in names[:-1]])
        strongest = np.where(able.any(1), np.where(able, strengths, -np.inf).argmax(1), -1)
        relations = names[strongest][votes.cells]
        for dialogue, start in zip(dialogues, votes.starts.tolist(), strict=True):
            own = slice(start, start + len(dialogue.utterances))
            annotate(dialogue, chances[own], chosen[own], relations[own], candidates=True)
            if explain:
                self._explain(dialogue, votes.patterns[votes.cells[own]])

    def _explain(self, dialogue: Dialogue, given: np.ndarray) -> None:
        for pair in dialogue.predicted["links"] + dialogue.predicted["candidates"]:
            row = given[pair["target"], pair["target"] - pair["source"] - 1]
            for key, vote in (("for", 1), ("against", -1)):
                pair[key] = [self.rules[number].name for number in np.flatnonzero(row == vote)]


def _saved(path: Path) -> LabelModel:
    if not path.expanduser().is_file():
        raise InputError(f"--label-model: {path} is neither a file nor one of {listed(KINDS)}.")
    return LabelModel.load(path.expanduser())
