"""Ask every rule about every candidate."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.plugins import blame
from maskestra.weak.decoding import Array, reach
from maskestra.weak.pairs import Pair, VotedLink, units_of
from maskestra.weak.rules import ABSTAIN, ATTACHED, ENDS, NOT_ATTACHED, Rule

_MINUS_ONE = 255  # as a byte
# A rule's number, the rule, and the kinds of source that it takes: True for an event.
_Applicable = tuple[int, Rule, list[bool]]


@dataclass(frozen=True)
class Votes:
    """The label matrix. Few of its rows differ, so each such pattern is kept once."""

    patterns: Array  # (patterns, rules) of 1 (attached), -1 (not attached) and 0
    cells: Array  # (units, distance) into the patterns
    sizes: Array  # (dialogues,): how many units each has
    kept: Array | None = None  # (units,): whose candidates count. By default, everyone's

    @cached_property
    def starts(self) -> Array:
        """(dialogues,): the row of each one's first unit."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def valid(self) -> Array:
        """(units, distance): which cells are candidates."""
        places = np.arange(len(self.cells)) - np.repeat(self.starts, self.sizes)
        valid = reach(places, self.cells.shape[1])
        return valid if self.kept is None else valid & self.kept[:, None]

    @cached_property
    def counts(self) -> Array:
        """(patterns,): how many candidates have each."""
        return self.count(self.valid)

    def count(self, weights: Array) -> Array:
        """(units, distance) -> (patterns,): the sum over the candidates with each pattern."""
        return np.bincount(self.cells[self.valid], weights[self.valid], len(self.patterns))

    def only(self, units: Array) -> Votes:
        """Return the votes in which only the units of this mask have candidates."""
        return replace(self, kept=units)

    def in_order(self, rules: list[int]) -> Votes:
        """Return the votes with the rules in this order."""
        return replace(self, patterns=np.ascontiguousarray(self.patterns[:, rules]))


def cast(
    rules: Sequence[Rule], dialogues: Iterable[Dialogue], distance: int, act_field: str
) -> Votes:
    """Collect all votes. Units come in order, and each one's near candidates before its far ones.

    Rules see the votes on a pair only once all have voted on it, so their order does not matter.
    """
    applicable = {event: _applicable(rules, event) for event in (False, True)}
    patterns = {bytes(len(rules)): 0}  # each with its number. In the first, all rules abstain
    cells = array("i")
    sizes = []
    for dialogue in dialogues:
        sizes.append(len(dialogue.utterances))
        for row in _rows(rules, applicable, dialogue, distance, act_field):
            cells.extend([patterns.setdefault(votes, len(patterns)) for votes in row])
            cells.extend([0] * (distance - len(row)))
    return Votes(
        np.frombuffer(b"".join(patterns), np.int8).reshape(len(patterns), len(rules)),
        np.array(cells).reshape(-1, distance),
        np.array(sizes, np.int64),
    )


def _applicable(rules: Sequence[Rule], target_is_event: bool) -> list[_Applicable]:
    """The rules that take a target of this kind."""
    found = []
    for number, rule in enumerate(rules):
        ends = [ENDS[rule.ends]] if rule.ends else ENDS.values()
        source_kinds = [source for source, target in ends if target == target_is_event]
        if source_kinds:
            found.append((number, rule, source_kinds))
    return found


def _rows(
    rules: Sequence[Rule],
    applicable: dict[bool, list[_Applicable]],
    dialogue: Dialogue,
    distance: int,
    act_field: str,
) -> Iterator[list[bytes]]:
    """For each unit, the votes on each of its candidates, nearest first.

    Most of the time of `attach` goes here, so the loop is not split into functions.
    """
    units, fields = units_of(dialogue, act_field)
    rule = rules[0]  # these two say where an error was raised
    target = None
    try:
        for target in units:
            # The rules to ask, by their number: about speech as the source, and about an event.
            asked: tuple[dict[int, Rule], dict[int, Rule]] = ({}, {})
            for number, rule, source_kinds in applicable[target.event]:
                if rule.target is None or rule.target(target):
                    for is_event in source_kinds:
                        asked[is_event][number] = rule

            row = []
            for source in reversed(units[max(target.index - distance, 0) : target.index]):
                pair = Pair(source, target, fields)
                votes = bytearray(len(rules))
                in_favour = []
                for number, rule in asked[source.event].items():
                    if rule.source and not rule.source(source):
                        continue
                    vote = rule.function(pair)
                    if vote is ABSTAIN or vote is None:
                        continue
                    if vote is NOT_ATTACHED or vote is False or not _attaches(vote):
                        votes[number] = _MINUS_ONE
                    else:
                        votes[number] = 1
                        in_favour.append((number, rule))
                row.append(bytes(votes))

                for number, rule in in_favour:
                    link = VotedLink(source, target, rule.relation, rule.name)
                    source.children.append(link)
                    target.parents.append(link)
                    if rule.nearest:
                        for remaining in asked:
                            remaining.pop(number, None)
            yield row
    except Exception as error:
        where = f"{dialogue.origin}, utterance {target.index + 1 if target else 1}"
        raise InputError(f"The rule {rule.name} failed on {where}: {blame(error)}") from error


def _attaches(vote: object) -> bool:
    if vote is ATTACHED or isinstance(vote, bool | np.bool_):
        return bool(vote)
    raise InputError(f"it returned {vote!r:.60}, not ATTACHED, NOT_ATTACHED or ABSTAIN.")
