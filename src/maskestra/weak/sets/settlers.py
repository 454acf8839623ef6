"""What a unit does in The Settlers of Catan: bargaining in chat, and the server's events."""

import re

from maskestra.weak.pairs import Unit, trait
from maskestra.weak.sets import cues
from maskestra.weak.sets.turns import open_question

RESOURCES = cues.words("clay clays brick ore ores sheep sheeps wheat wheats wood woods")
TRADING = cues.words("trade trades give giving offer offering swap need want sell buy spare for")

# The first that matches is an event's kind.
EVENTS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "offer": r"made an offer",
        "addressee": r"^from ",
        "verdict": r" traded |rejected trade|make that trade",
        "turn": r"turn to ",
        "roll": r" rolled ",
        "gain": r" gets ",
        "count": r" has \d+ resource",
        "score": r" has (\d+ point|an? )",
        "win": r" has won ",
        "must discard": r"needs? to discard",
        "discard": r" discarded ",
        "robber due": r"will move the robber",
        "robber": r"moved the robber",
        "theft": r" stole ",
        "card": r" played an? ",
        "monopoly": r" monopolized | received ",
        "build": r" built ",
        "purchase": r" bought ",
        "end": r"ended their turn",
        "deadline": r"remaining|will expire",
        "extension": r"addtime",
        "setup": r"^game sta|^board layout|^randomly picking",
        "presence": r"joined the game|sat down|left the game",
    }.items()
}
# What each kind of event follows from, by the rules of the game.
CAUSES = {
    "turn": ("end", "build", "setup"),
    "roll": ("turn",),
    "gain": ("roll",),
    "count": ("gain",),
    "must discard": ("roll",),
    "discard": ("must discard",),
    "robber due": ("roll", "card", "discard"),
    "robber": ("robber due",),
    "theft": ("robber", "robber due"),
    "monopoly": ("card",),
    "win": ("build", "purchase", "card"),
    "extension": ("deadline",),
    "setup": ("setup", "presence"),
}
LISTS = ("gain", "count", "score")  # these come one a player
MOVES = ("offer", "build", "purchase", "card", "end")  # these a player chooses to make


@trait
def kind(unit: Unit) -> str | None:
    """Which of `EVENTS` it is, or None for speech."""
    if not unit.event:
        return None
    text = unit.text.lower()
    return next((name for name, pattern in EVENTS.items() if pattern.search(text)), "other")


@trait
def last_event(unit: Unit) -> Unit | None:
    """The nearest event among the 30 units before it."""
    before = unit.dialogue[max(unit.index - 30, 0) : unit.index]
    return next((other for other in reversed(before) if other.event), None)


@trait
def goes_on(unit: Unit) -> bool:
    """Whether an event is a later part of the one before it, which stands for both."""
    before = last_event(unit)
    if before is None:
        return False
    listed = kind(unit) in LISTS and kind(unit) == kind(before)
    return listed or kind(unit) in ("addressee", "robber", "theft")


@trait
def last_step(unit: Unit) -> Unit | None:
    """The event that the game last went on from."""
    step = last_event(unit)
    for _ in range(10):
        if step and (goes_on(step) or kind(step) in ("deadline", "extension")):
            step = last_event(step)
    return step


def is_by(event: Unit, speaker: str | None) -> bool:
    """Whether the event's text opens with this player's name."""
    name = re.sub(r"\W", "", speaker or "")
    return bool(name) and "".join(event.words).startswith(name)


@trait
def resources(unit: Unit) -> frozenset[str]:
    """The resources that it names, in the singular."""
    return frozenset(word.removesuffix("s") for word in RESOURCES.intersection(unit.words))


@trait
def offers(unit: Unit) -> bool:
    """Whether it proposes a trade, or asks for one."""
    if unit.event or unit.acts:
        return not unit.acts.isdisjoint(("offer", "counteroffer"))
    amounts = re.search(r"\d ?(for|:) ?\d", unit.text)
    bargains = cues.requests(unit) or not TRADING.isdisjoint(unit.words)
    return bool(amounts or (resources(unit) and bargains and not cues.refuses(unit)))


@trait
def decides(unit: Unit) -> bool:
    """Whether it accepts or refuses."""
    denies = resources(unit) and not cues.NEGATION.isdisjoint(unit.words) and not cues.asks(unit)
    has = unit.words[:2] in (["i", "have"], ["i", "got"], ["i", "can"], ["ive", "got"])
    return bool(unit.acts & {"accept", "refusal"} or cues.answers(unit) or denies or has)


def calls(unit: Unit) -> bool:
    """Whether it calls for an answer, as a request or an offer does."""
    return cues.requests(unit) or offers(unit)


@trait
def asked(unit: Unit) -> Unit | None:
    """The offer or question that it could answer."""
    return open_question(unit, calls)


@trait
def opens_bargain(unit: Unit) -> bool:
    """Whether it is the first offer since the game last went on."""
    step = last_event(unit)
    since = unit.dialogue[step.index + 1 : unit.index] if step else None
    return since is not None and offers(unit) and not any(map(offers, since))
