"""Where a unit stands among the turns around it."""

from collections.abc import Callable
from itertools import takewhile
from math import inf

from maskestra.dialogue import label_key, labels_in
from maskestra.weak.pairs import Pair, Unit, trait
from maskestra.weak.sets.cues import COMMON, answers, exclaims, laughs, leans, requests

NEAR = 12  # units
ANSWER = "question-answer"


@trait
def around(unit: Unit) -> list[Unit]:
    """What is said shortly before and after it."""
    near = unit.dialogue[max(unit.index - NEAR, 0) : unit.index + NEAR]
    return [other for other in near if not other.event]


@trait
def speakers(unit: Unit) -> set[str | None]:
    """Who speaks shortly before and after it."""
    return {other.speaker for other in around(unit)}


def in_group(unit: Unit) -> bool:
    """Whether more than two people talk here. With two, a turn responds to the last one."""
    return len(speakers(unit)) > 2


@trait
def participants(first: Unit) -> set[str | None]:
    """Everyone who speaks in the dialogue. It is asked of the first unit, to be found once."""
    return {unit.speaker for unit in first.dialogue if not unit.event}


@trait
def is_turn(unit: Unit) -> bool:
    """Speech and a participant's moves are turns. A server's notices are passed over."""
    return not unit.event or unit.speaker in participants(unit.dialogue[0])


@trait
def earlier(unit: Unit) -> list[Unit]:
    """The turns shortly before it, nearest first."""
    before = unit.dialogue[max(unit.index - NEAR, 0) : unit.index]
    return list(filter(is_turn, reversed(before)))


@trait
def previous(unit: Unit) -> Unit | None:
    """The turn just before it."""
    return next(iter(earlier(unit)), None)


@trait
def last_own(unit: Unit) -> Unit | None:
    """What its speaker last said before it."""
    if not unit.speaker:
        return None
    for other in earlier(unit):
        if other.speaker == unit.speaker:
            return other
    return None


@trait
def speaks_again(unit: Unit) -> float:
    """The index of its speaker's next unit, or infinity."""
    return next_units(unit.dialogue[0])[unit.index] if unit.speaker else inf


@trait
def next_units(first: Unit) -> list[float]:
    """The index of each unit's next one by its speaker. It is asked of the first unit."""
    following = [inf] * len(first.dialogue)
    latest: dict[str | None, int] = {}
    for unit in first.dialogue:
        if unit.speaker in latest:
            following[latest[unit.speaker]] = unit.index
        latest[unit.speaker] = unit.index
    return following


@trait
def said_by_others(unit: Unit) -> list[Unit]:
    """What others have said since its speaker last spoke, nearest first."""
    own = last_own(unit)
    before = earlier(unit)
    return before if own is None else before[: before.index(own)]


@trait
def turn(unit: Unit) -> list[Unit]:
    """Its speaker's unbroken run up to and with it, in order."""
    if said_by_others(unit):
        return [unit]
    run = takewhile(lambda other: other.speaker == unit.speaker, earlier(unit))
    return [*reversed(list(run)), unit]


def opens_turn(unit: Unit) -> bool:
    """Whether the speaker changes with it."""
    return len(turn(unit)) == 1


@trait
def in_messages(unit: Unit) -> bool:
    """Whether people post whole messages here, as in a help channel, without the fragments and
    backchannels of a conversation. A second message then responds as the first did."""
    lengths = [len(other.words) for other in around(unit)]
    fragments = len([length for length in lengths if length < 4])
    few_fragments = 7 * fragments <= len(lengths)
    long_on_average = sum(lengths) >= 7 * len(lengths)
    return len(lengths) > 4 and few_fragments and long_on_average


def in_conversation(unit: Unit) -> bool:
    """Whether people talk here in fragments and backchannels, not in whole messages."""
    return not in_messages(unit)


@trait
def possible_parents(unit: Unit) -> list[Unit]:
    """What it can be a response to, nearest first."""
    return said_by_others(turn(unit)[0] if in_messages(unit) else unit)


@trait
def named(unit: Unit) -> frozenset[str]:
    """The speakers nearby whom it addresses or names, in full or by the start of their name."""
    addressees = unit.get("addressees")
    if isinstance(addressees, list) and addressees:
        return frozenset(map(label_key, labels_in(addressees) or ())) - {"all"}
    said = [word for word in unit.words if len(word) > 1 and word not in COMMON]
    return frozenset(
        name
        for name in speakers(unit) - {unit.speaker}
        for word in said
        if name and name.startswith(word) and (len(word) > 3 or word in (name, unit.words[-1]))
    )


def open_question(unit: Unit, calls: Callable[[Unit], bool]) -> Unit | None:
    """The nearest unit that calls for an answer from this speaker and has had none. A question
    in several parts stands for its first."""
    waiting = [other for other in said_by_others(turn(unit)[0]) if calls(other)]
    found = next((u for u in waiting if not named(u) or unit.speaker in named(u)), None)
    while found and leans(found) and in_conversation(unit) and not opens_turn(found):
        if previous(found) not in waiting:
            break
        found = previous(found)
    return found


@trait
def question(unit: Unit) -> Unit | None:
    """The question or request that it could answer."""
    return open_question(unit, requests)


@trait
def responds(unit: Unit) -> bool:
    """Whether it opens its turn, or is an answer that only a laugh or an "oh" came before."""
    warm_up = all(exclaims(other) or laughs(other) for other in turn(unit)[:-1])
    return opens_turn(unit) or (warm_up and answers(unit) and question(unit) is not None)


def follows(pair: Pair) -> bool:
    """Whether no turn lies between the two."""
    return previous(pair.target) is pair.source


def resumes(pair: Pair) -> bool:
    """Whether the source is the last thing that the target's speaker said."""
    return last_own(pair.target) is pair.source


def can_respond(pair: Pair) -> bool:
    """Whether the source is among the things that the target could respond to."""
    return pair.source in possible_parents(pair.target)


def replies_to(unit: Unit, speaker: str | None, *relations: str) -> bool:
    """Whether a rule has attached the unit to something of that speaker's, in one of these ways."""
    return any(x.source.speaker == speaker and x.relation in relations for x in unit.parents)
