"""Rules: small functions that vote on a pair."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Literal, overload

from maskestra.dialogue import Label
from maskestra.errors import InputError
from maskestra.weak.pairs import Pair, Unit


class Vote(Enum):
    """Numbered as in Badene et al. Snorkel numbers them 1, 0 and -1 instead."""

    ATTACHED = 1
    NOT_ATTACHED = -1
    ABSTAIN = 0


ATTACHED, NOT_ATTACHED, ABSTAIN = Vote
Function = Callable[[Pair], Vote | bool | None]
Test = Callable[[Unit], object]
Ends = Literal["LL", "LNL", "NLL", "NLNL"]
# Whether the source and the target are events: L is a linguistic unit, NL a non-linguistic one.
ENDS = {"LL": (False, False), "LNL": (False, True), "NLL": (True, False), "NLNL": (True, True)}


@dataclass(frozen=True)
class Rule:
    """A function that votes on a pair, with the settings that `rule` describes."""

    function: Function
    name: str
    relation: str | None = None
    ends: Ends | None = None
    source: Test | None = None
    target: Test | None = None
    nearest: bool = False

    def __call__(self, pair: Pair) -> Vote | bool | None:
        return self.function(pair)


@overload
def rule(function: Function, /) -> Rule: ...
@overload
def rule(
    *,
    relation: str | None = None,
    ends: Ends | None = None,
    source: Test | None = None,
    target: Test | None = None,
    nearest: bool = False,
    name: str | None = None,
) -> Callable[[Function], Rule]: ...
def rule(
    function: Function | None = None,
    /,
    *,
    relation: str | None = None,
    ends: Ends | None = None,
    source: Test | None = None,
    target: Test | None = None,
    nearest: bool = False,
    name: str | None = None,
) -> Rule | Callable[[Function], Rule]:
    """Make a rule of a function that returns ATTACHED, NOT_ATTACHED or ABSTAIN for a pair. True,
    False and None mean the same.

    Args:
        function: Given when the decorator stands without brackets.
        relation: The relation of the links that it votes for.
        ends: It abstains unless source and target are of these kinds: L for speech, NL for events.
        source: It abstains unless this is true of the source.
        target: It abstains unless this is true of the target. It is asked once a unit.
        nearest: It abstains on a unit's farther candidates once it has voted for one.
        name: By default, the function's.
    """
    if function is not None and not callable(function):
        raise InputError(f"Name a rule's settings, as in @rule(relation={function!r}).")
    if ends is not None and not (isinstance(ends, str) and ends in ENDS):
        raise InputError(f"A rule's ends are LL, LNL, NLL or NLNL, not {ends}.")
    if not isinstance(relation, Label | None):
        raise InputError(f"A rule's relation is one label, not {relation!r:.60}.")
    if not isinstance(name, str | None):
        raise InputError(f"A rule's name is a string, not {name!r:.60}.")
    for test in (source, target):
        if test is not None and not callable(test):
            raise InputError(f"A rule's source and target are functions, not {test!r:.60}.")

    def decorate(function: Function) -> Rule:
        return Rule(function, name or function.__name__, relation, ends, source, target, nearest)

    return decorate if function is None else decorate(function)
