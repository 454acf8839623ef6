"""From dialogues to dialogues with links."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np

from maskestra.dialogue import Dialogue, copies, runs
from maskestra.errors import InputError, listed
from maskestra.files import path_of
from maskestra.weak.decoding import Array, Decoding, annotate, decode
from maskestra.weak.gold import gold_of
from maskestra.weak.label_model import FORMAT, KINDS, MOST_DISTANCE, LabelModel
from maskestra.weak.report import RuleTable
from maskestra.weak.rivals import Rivals
from maskestra.weak.rules import Rule
from maskestra.weak.seen import mark_seen, with_dev
from maskestra.weak.sets import SETS, Source, gather
from maskestra.weak.votes import Votes, cast

CHUNK_UTTERANCES = 100_000  # are attached at once. A label model is fitted on the first chunk
DEFAULT_DISTANCE = 10
TIE = 1e-4  # two rules' strengths that are this close differ only by rounding
Dialogues = Iterable[Mapping[str, Any]]


class Attacher:
    """Links each utterance to earlier ones, by the votes of rules."""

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
            dev: Dialogues with gold links, to tune on and to judge the rules by. Where one has
                `links_annotated`, only those utterances count.
            distance: How far back a parent may lie. By default 10.
            decoding: With parents, the default, each unit gets its likeliest one. With pairs, only
                the threshold counts.
            threshold: The probability above which any candidate is a link.
            acts: The field that holds an utterance's acts, gold or predicted.
        """
        _check_settings(label_model, distance, decoding, threshold, acts)
        saved = None if label_model in KINDS else _load(Path(label_model))
        self.model = saved
        self.kind = str(label_model)
        self.acts = acts
        self.threshold = None if threshold is None else float(threshold)
        self.distance = int(distance or (saved.distance if saved else DEFAULT_DISTANCE))
        self.decoding = decoding or (saved.decoding if saved else "parents")
        self.dev = [] if dev is None else _with_gold_links(dev)

        if rules is None:
            rules = [name for name in SETS if saved and name in saved.sets] or "chat"
        sources = list(rules) if isinstance(rules, list | tuple) else [rules]
        # In one order however they were given, since rounding and ties follow the order.
        self.rules = sorted(gather(sources), key=_sort_key)
        self.sets = [name for name in SETS if name in sources]
        if saved:
            self._adopt(saved)
        self._table = RuleTable(self.rules)
        self._dev_votes = self._votes_on(self.dev)
        if saved:
            self._tune(saved, weights=False)

    def attach(self, dialogues: Dialogues, explain: bool = False) -> Iterator[Dialogue]:
        """Yield a copy of each dialogue with predicted `links` and `candidates`, in order.

        Args:
            dialogues: Dialogues, or plain dicts of the same shape.
            explain: Whether each candidate lists the rules that voted `for` and `against` it.
        """
        if isinstance(dialogues, Mapping | str | PathLike) or not isinstance(dialogues, Iterable):
            raise InputError("Expected several dialogues: a list, or maskestra.read(path).")
        _check_switch("explain", explain)
        return self._attached(dialogues, explain)

    def attach_dev(self, explain: bool = False) -> list[Dialogue]:
        """Return the `dev` dialogues with predicted links."""
        _check_switch("explain", explain)
        dev = list(copies(self.dev))
        self._annotate(dev, self._dev_votes, explain)
        for dialogue in dev:  # their score is asked for, as that of the tuning
            dialogue.predicted["links_seen"] = ["validation"] * len(dialogue.utterances)
        return dev

    def table(self) -> list[dict[str, Any]]:
        """Return a row of figures for each rule, over all that has been attached so far."""
        return self._table.rows(self._fitted().parameters.strengths())

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Store the fitted label model as JSON. Only `overwrite` replaces someone's file."""
        _check_switch("overwrite", overwrite)
        self._fitted().save(path_of(path, "path"), overwrite)

    def _attached(self, dialogues: Dialogues, explain: bool) -> Iterator[Dialogue]:
        for chunk in runs(copies(dialogues), CHUNK_UTTERANCES):
            votes = self._votes_on(chunk)
            if self.model is None:
                votes = self._order_namesakes(votes)
                self.model = self._fit(votes)
            self._table.add(votes)
            self._annotate(chunk, votes, explain)
            mark_seen(chunk, self._fitted().tuned_on)
            yield from chunk

    def _votes_on(self, dialogues: Sequence[Dialogue]) -> Votes:
        return cast(self.rules, dialogues, self.distance, self.acts)

    def _adopt(self, saved: LabelModel) -> None:
        """Check the settings against a saved model, and put the rules in its order."""
        by_name = {rule.name: rule for rule in self.rules}
        if by_name.keys() != set(saved.rules):
            missing = sorted(set(saved.rules) - by_name.keys())
            extra = sorted(by_name.keys() - set(saved.rules))
            raise InputError(
                f"{self.kind} was fitted with other rules. Name the same ones with --rules. "
                f"Missing: {listed(missing, 5)}. Not in it: {listed(extra, 5)}."
            )
        if self.distance != saved.distance:
            raise InputError(f"--distance: {self.kind} was fitted for {saved.distance}.")
        if self.decoding != saved.decoding and self.threshold is None and not self.dev:
            raise InputError(
                f"--decoding: the threshold in {self.kind} is for {saved.decoding}. Give another "
                "with --threshold or --dev."
            )
        self.rules = [by_name[name] for name in saved.rules]
        saved.decoding = self.decoding

    def _order_namesakes(self, votes: Votes) -> Votes:
        """Rules with the same name and relation, such as lambdas, are ordered by their votes."""
        patterns = np.concatenate([votes.patterns, self._dev_votes.patterns])
        keys = [(_sort_key(rule), patterns[:, n].tobytes()) for n, rule in enumerate(self.rules)]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        self.rules = [self.rules[number] for number in order]
        self._table = RuleTable(self.rules)
        self._dev_votes = self._dev_votes.in_order(order)
        return votes.in_order(order)

    def _fitted(self) -> LabelModel:
        if self.model is None:
            raise InputError("The label model is not fitted yet: no dialogue has been attached.")
        return self.model

    def _fit(self, votes: Votes) -> LabelModel:
        votes = self._on_links(votes)
        model = LabelModel(
            format=FORMAT,
            sets=self.sets,
            rules=[rule.name for rule in self.rules],
            distance=self.distance,
            decoding=self.decoding,
            threshold=1.0,
            parameters=KINDS[self.kind](votes),
        )
        model.guess_threshold(votes)
        self._tune(model, weights=True)
        return model

    def _tune(self, model: LabelModel, weights: bool) -> None:
        """Tune the threshold on the annotated utterances of `dev`, and the `weights` if asked."""
        if self.dev:
            gold = gold_of(self.dev, self._dev_votes)
            votes = self._dev_votes.only(gold.annotated)
            self._table.judge(votes, gold.grid, gold.links)
            votes = self._on_links(votes)
            if weights and isinstance(model.parameters, Rivals):
                model.parameters = model.parameters.tuned(votes, gold.grid)
            model.tune_threshold(votes, gold.grid, gold.links)
            model.tuned_on = with_dev(model.tuned_on, self.dev)
        if self.threshold is not None:
            model.threshold = self.threshold

    def _on_links(self, votes: Votes) -> Votes:
        """A rule with a relation denies only that relation, so that vote counts as abstaining."""
        has_relation = np.array([rule.relation is not None for rule in self.rules])
        patterns = votes.patterns.copy()
        patterns[has_relation & (patterns == -1)] = 0
        return replace(votes, patterns=patterns)

    def _annotate(self, dialogues: Sequence[Dialogue], votes: Votes, explain: bool) -> None:
        model = self._fitted()
        votes = self._on_links(votes)
        probabilities = model.parameters.probabilities(votes)
        chosen = decode(probabilities, votes.valid, model.decoding, model.threshold)
        relations = self._relations(votes)
        for dialogue, start in zip(dialogues, votes.starts.tolist(), strict=True):
            units = slice(start, start + len(dialogue.utterances))
            annotate(
                dialogue, probabilities[units], chosen[units], relations[units], candidates=True
            )
            if explain:
                self._explain(dialogue, votes.patterns[votes.cells[units]])

    def _relations(self, votes: Votes) -> Array:
        """(units, distance): the relation of the strongest rule that has one and voted for the
        link, or None. Of equally strong rules, the first counts."""
        has_relation = np.array([rule.relation is not None for rule in self.rules])
        voted = (votes.patterns == 1) & has_relation  # (patterns, rules)
        strengths = np.where(voted, self._fitted().parameters.strengths(), -np.inf)
        strongest = strengths >= strengths.max(1, keepdims=True) - TIE
        relations = np.array([rule.relation for rule in self.rules], object)[strongest.argmax(1)]
        relations[~voted.any(1)] = None
        return relations[votes.cells]

    def _explain(self, dialogue: Dialogue, votes: Array) -> None:
        """Name the rules for and against each pair. `votes` is (units, distance, rules)."""
        for pair in dialogue.predicted["links"] + dialogue.predicted["candidates"]:
            row = votes[pair["target"], pair["target"] - pair["source"] - 1]
            for key, vote in (("for", 1), ("against", -1)):
                pair[key] = [self.rules[number].name for number in np.flatnonzero(row == vote)]


def _sort_key(rule: Rule) -> tuple[str, str]:
    """Without the "#2" that a second rule of the same name gets, which follows the given order."""
    return rule.name.partition("#")[0], str(rule.relation)


def _check_settings(
    label_model: object, distance: Any, decoding: object, threshold: Any, acts: object
) -> None:
    if not isinstance(label_model, str | PathLike):
        raise InputError(
            f"--label-model must be a file or one of {listed(KINDS)}, not {label_model!r:.60}."
        )
    if distance is not None and not _is_between(distance, Integral, 1, MOST_DISTANCE):
        raise InputError(
            f"--distance must be a whole number from 1 to {MOST_DISTANCE}, not {distance!r:.60}."
        )
    if decoding is not None and not (isinstance(decoding, str) and decoding in get_args(Decoding)):
        raise InputError(f"--decoding must be parents or pairs, not {decoding!r:.60}.")
    if threshold is not None and not _is_between(threshold, Real, 0, 1):
        raise InputError(f"--threshold must be a number from 0 to 1, not {threshold!r:.60}.")
    if not isinstance(acts, str):
        raise InputError(f"--acts must be the name of a field, not {acts!r:.60}.")


def _is_between(value: Any, kind: Any, least: int, most: int) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and least <= value <= most


def _check_switch(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r:.60}.")


def _with_gold_links(dev: Dialogues) -> list[Dialogue]:
    annotated = [dialogue for dialogue in copies(dev) if dialogue.links_annotated]
    if not any(dialogue.links for dialogue in annotated):
        raise InputError("--dev: these dialogues have no gold links.")
    return annotated


def _load(path: Path) -> LabelModel:
    if not path.expanduser().is_file():
        raise InputError(f"--label-model: {path} is neither a file nor one of {listed(KINDS)}.")
    return LabelModel.load(path.expanduser())
