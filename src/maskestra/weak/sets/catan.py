"""The 17 rules of Table 1 in Badene et al. (2019), for STAC's games of The Settlers of Catan.

Each covers all candidates with one kind of ends, L for speech and NL for events, and says whether
its relation holds between them.
"""

from maskestra.weak.pairs import Pair, Unit
from maskestra.weak.rules import rule
from maskestra.weak.sets import cues
from maskestra.weak.sets.cues import acknowledges, asks, is_bare, opening, reacts
from maskestra.weak.sets.settlers import (
    CAUSES,
    LISTS,
    MOVES,
    asked,
    decides,
    goes_on,
    is_by,
    kind,
    last_event,
    last_step,
    offers,
    opens_bargain,
    resources,
)
from maskestra.weak.sets.turns import (
    ANSWER,
    can_respond,
    follows,
    last_own,
    opens_turn,
    previous,
    replies_to,
    responds,
    resumes,
)

CONSEQUENCES = cues.words("so then therefore thus hence")
CONTRASTS = cues.words("but though although however yet except otherwise")


def is_free(unit: Unit) -> bool:
    """Whether no rule has found it a nearer parent."""
    return not unit.parents


def is_reply(unit: Unit) -> bool:
    """Whether it takes up the offer or question that is open."""
    question = asked(unit)
    if question is None or not responds(unit) or reacts(unit) or opens_bargain(unit):
        return decides(unit) and question is not None and responds(unit)
    if acknowledges(unit):
        return not cues.asks_everyone(question)
    on_topic = resources(unit) or offers(unit) or not offers(question)
    return bool(
        decides(unit) or (on_topic and not cues.asks_everyone(unit)) or question is previous(unit)
    )


def is_remark(unit: Unit) -> bool:
    """Whether it is about an event: the first thing said after one, and no part of a bargain."""
    after_event = unit.index and unit.dialogue[unit.index - 1].event
    return bool(
        after_event
        and not (offers(unit) or is_reply(unit) or cues.leans(unit) or takes_answers(unit))
    )


def takes_answers(unit: Unit) -> bool:
    """Whether it acknowledges an answer that its speaker has just been given."""
    before = previous(unit)
    return bool(before and acknowledges(unit) and replies_to(before, unit.speaker, ANSWER))


def goes_on_talking(pair: Pair) -> bool:
    """Whether the target carries on the source's turn, and starts nothing new."""
    target = pair.target
    return follows(pair) and not (
        responds(target) or is_remark(target) or (opens_bargain(target) and pair.distance > 1)
    )


@rule(relation=ANSWER, ends="LL")
def qap_ll(pair: Pair) -> bool:
    """An answer, a refusal or a counteroffer goes to the question or offer that is still open."""
    return pair.source is asked(pair.target) and is_reply(pair.target)


@rule(relation=ANSWER, ends="NLNL")
def qap_nlnl(pair: Pair) -> bool:
    """A trade or its rejection answers the last offer."""
    return kind(pair.target) == "verdict" and kind(pair.source) == "offer" and is_free(pair.target)


@rule(relation="result", ends="NLNL")
def result_nlnl(pair: Pair) -> bool:
    """The dice bring resources or the robber, the robber a theft, one turn's end the next turn."""
    source, target = pair.source, pair.target
    if kind(source) == "turn" and kind(target) == "build":
        return source is last_event(target) and "build" in source.words
    listed = any(goes_on(unit) and kind(unit) in LISTS for unit in (source, target))
    return kind(source) in CAUSES.get(kind(target) or "", ()) and not listed and is_free(target)


@rule(relation="result", ends="LNL")
def result_lnl(pair: Pair) -> bool:
    """A bargain leads to the agreed offer or, if it fails, to the player's next move."""
    source, target = pair.source, pair.target
    step = last_event(target)
    if kind(target) not in MOVES or not is_free(target) or (step and step.index > source.index):
        return False
    start = step.index + 1 if step else 0
    bargain = target.dialogue[start : target.index][-30:]
    if not any(map(offers, bargain)):
        return False
    if kind(target) == "offer" and "bank" not in target.words:
        return (
            acknowledges(source)
            or (cues.answers(source) and not cues.refuses(source))
            or bool(source.acts & {"accept"})
        )
    return is_by(target, source.speaker) and (
        offers(source) or acknowledges(source) or cues.exclaims(source)
    )


@rule(relation="result", ends="LL")
def result_ll(pair: Pair) -> bool:
    """A "so" or a "then" follows from the turn before it."""
    return opening(pair.target) in CONSEQUENCES and follows(pair)


@rule(relation="result", ends="NLL")
def result_nll(pair: Pair) -> bool:
    """A trade brings thanks."""
    thanks = not cues.THANKS.isdisjoint(pair.target.words)
    return thanks and kind(pair.source) == "verdict" and pair.distance < 5 and is_free(pair.target)


@rule(relation="continuation", ends="LL")
def continuation_ll(pair: Pair) -> bool:
    """A speaker adds to what they said, or makes another offer."""
    source, target = pair.source, pair.target
    if opening(target) in ("and", "also", "plus", "or"):
        return resumes(pair) and pair.distance < 5
    if goes_on_talking(pair):
        return asks(target)
    again = pair.same_speaker and offers(source) and offers(target) and not is_reply(target)
    return again and is_free(target) and not opens_bargain(target)


@rule(relation="continuation", ends="NLNL")
def continuation_nlnl(pair: Pair) -> bool:
    """One player's gain or count follows another's."""
    return (
        kind(pair.target) in LISTS
        and goes_on(pair.target)
        and pair.source is last_event(pair.target)
    )


@rule(relation="sequence", ends="NLL")
def sequence_nll(pair: Pair) -> bool:
    """The bargaining opens once the game has gone on."""
    target = pair.target
    own = last_own(target)
    led_in = own and own.index == target.index - 1 and len(own.words) < 2 and not reacts(own)
    return opens_bargain(target) and pair.source is last_step(target) and not led_in


@rule(relation="sequence", ends="NLNL")
def sequence_nlnl(pair: Pair) -> bool:
    """A player's move comes after the last step of the game."""
    target = pair.target
    chosen = kind(target) in (*MOVES, "presence", "deadline", "other")
    return chosen and pair.source is last_step(target) and is_free(target)


@rule(relation="comment", ends="LL")
def comment_ll(pair: Pair) -> bool:
    """A laugh or a remark is about the last thing of any content."""
    source, target = pair.source, pair.target
    if not opens_turn(target):
        return goes_on_talking(pair) and (reacts(target) or is_bare(target))
    if is_reply(target) or is_remark(target) or opens_bargain(target) or acknowledges(target):
        return False
    return is_free(target) and not is_bare(source) and not offers(target)


@rule(relation="comment", ends="NLL")
def comment_nll(pair: Pair) -> bool:
    """Players remark on the dice, the robber, a trade or a building."""
    notable = kind(pair.source) not in ("count", "gain", "end", "addressee")
    return notable and is_remark(pair.target) and is_free(pair.target)


@rule(relation="conditional", ends="LL")
def conditional_ll(pair: Pair) -> bool:
    """An "if" clause belongs with its speaker's neighbouring unit."""
    clause = {opening(pair.source), opening(pair.target)} & {"if", "unless", "when", "once"}
    return bool(clause) and resumes(pair) and pair.distance < 3


@rule(relation="elaboration", ends="LL")
def elaboration_ll(pair: Pair) -> bool:
    """A speaker says more about what they have just said."""
    return goes_on_talking(pair) and not (asks(pair.target) or is_bare(pair.target))


@rule(relation="elaboration", ends="NLNL")
def elaboration_nlnl(pair: Pair) -> bool:
    """An offer is followed by its addressee, and a win by the scores."""
    kinds = kind(pair.source), kind(pair.target)
    belong_together = kinds in (("offer", "addressee"), ("win", "score"))
    return belong_together and pair.source is last_event(pair.target)


@rule(relation="acknowledgement", ends="LL")
def acknowledgement_ll(pair: Pair) -> bool:
    """Whoever asked acknowledges every answer. Any other "ok" is for the last thing heard."""
    source, target = pair.source, pair.target
    if (
        not (acknowledges(target) or cues.exclaims(target))
        or is_remark(target)
        or not can_respond(pair)
    ):
        return False
    if replies_to(source, target.speaker, ANSWER):
        return True
    return acknowledges(target) and is_free(target) and not is_reply(target) and not is_bare(source)


@rule(relation="contrast", ends="LL")
def contrast_ll(pair: Pair) -> bool:
    """A "but" or a "though" contrasts with what came just before."""
    contrasts = opening(pair.target) in CONTRASTS or pair.target.words[-1:] in (["though"], ["tho"])
    return (
        contrasts
        and pair.distance < 4
        and (resumes(pair) or (follows(pair) and opening(pair.target) != "but"))
    )
