"""Ask every rule about every candidate."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.plugins import blame
from maskestra.weak.decoding import Array, reach
from maskestra.weak.pairs import Made, Pair, units_of
from maskestra.weak.rules import ABSTAIN, ATTACHED, ENDS, NOT_ATTACHED, Rule


@dataclass(frozen=True)
class Votes:
    """The label matrix. Few of its rows differ, so each is kept once."""

    patterns: Array  # (patterns, rules) of 1 (attached), -1 (not attached) and 0
    cells: Array  # (units, distance) into the patterns
    sizes: Array  # (dialogues,): how many units each has

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def valid(self) -> Array:
        starts = np.repeat(self.starts, self.sizes)
        return reach(np.arange(len(self.cells)) - starts, self.cells.shape[1])

    def count(self, weights: Array) -> Array:
        """(units, distance) -> (patterns,): the sum over the candidates with each pattern."""
        return np.bincount(self.cells[self.valid], weights[self.valid], len(self.patterns))

    @cached_property
    def counts(self) -> Array:
        return self.count(self.valid)


def cast(
    rules: Sequence[Rule], dialogues: Iterable[Dialogue], distance: int, act_field: str
) -> Votes:
    """Units come in order, and each one's near candidates before its far ones. The votes on a
    pair show once every rule has seen it, so the order of the rules makes no difference."""
    silent = bytes(len(rules))
    patterns, cells, sizes = {silent: 0}, array("i"), []
    takers = [_takers(rules, event) for event in (False, True)]
    for dialogue in dialogues:
        sizes.append(len(dialogue.utterances))
        for row in _rows(rules, takers, dialogue, distance, act_field):
            cells.extend([patterns.setdefault(votes, len(patterns)) for votes in row])
            cells.extend([0] * (distance - len(row)))
    return Votes(
        np.frombuffer(b"".join(patterns), np.int8).reshape(len(patterns), len(rules)),
        np.array(cells).reshape(-1, distance),
        np.array(sizes, np.int64),
    )


def _takers(rules: Sequence[Rule], event: bool) -> list[tuple[int, Rule, list[bool]]]:
    """The rules for a target of this kind: each one's number, and the kinds of source it takes."""
    kinds = ([ENDS[rule.ends]] if rule.ends else ENDS.values() for rule in rules)
    return [
        (number, rule, sources)
        for number, (rule, own) in enumerate(zip(rules, kinds, strict=True))
        if (sources := [source for source, target in own if target == event])
    ]


def _rows(
    rules: Sequence[Rule], takers: list[Any], dialogue: Dialogue, distance: int, act_field: str
) -> Iterable[list[bytes]]:
    units, fields = units_of(dialogue, act_field)
    rule, target = rules[0], None
    try:
        for target in units:
            asked: tuple[list[Any], list[Any]] = [], []  # by whether the source is an event
            for number, rule, sources in takers[target.event]:
                if rule.target is None or rule.target(target):
                    for kind in sources:
                        asked[kind].append((number, rule))
            row = []
            for source in reversed(units[max(target.index - distance, 0) : target.index]):
                pair, votes, made = Pair(source, target, fields), bytearray(len(rules)), []
                for number, rule in asked[source.event]:
                    if rule.source and not rule.source(source):
                        continue
                    vote = rule.function(pair)
                    if vote is ABSTAIN or vote is None:
                        continue
                    if vote is NOT_ATTACHED or vote is False or not _attaches(vote):
                        votes[number] = 255  # -1 as a byte
                    else:
                        votes[number] = 1
                        made.append((number, rule))
                for number, rule in made:
                    link = Made(source, target, rule.relation, rule.name)
                    source.children.append(link)
                    target.parents.append(link)
                    for own in asked if rule.nearest else ():
                        own[:] = [other for other in own if other[0] != number]
                row.append(bytes(votes))
            yield row
    except Exception as error:
        where = f"{dialogue.origin}, utterance {target.index + 1 if target else 1}"
        raise InputError(f"The rule {rule.name} failed on {where}: {blame(error)}") from error


def _attaches(vote: object) -> bool:
    if vote is ATTACHED or isinstance(vote, bool | np.bool_):
        return bool(vote)
    raise InputError(f"it returned {vote!r:.60}, not ATTACHED, NOT_ATTACHED or ABSTAIN.")
