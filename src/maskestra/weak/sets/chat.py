"""Rules for any English conversation."""

from maskestra.weak.pairs import Pair, Unit
from maskestra.weak.rules import ABSTAIN, ATTACHED, NOT_ATTACHED, Vote, rule
from maskestra.weak.sets import cues
from maskestra.weak.sets.cues import (
    acknowledges,
    answers,
    asks,
    asks_everyone,
    is_bare,
    laughs,
    opening,
    reacts,
    states,
    topics,
)
from maskestra.weak.sets.turns import (
    ANSWER,
    can_respond,
    follows,
    in_conversation,
    in_group,
    in_messages,
    is_turn,
    named,
    opens_turn,
    previous,
    question,
    replies_to,
    responds,
    resumes,
    speaks_again,
    turn,
)

REPLIES = (ANSWER, "q-elab", "comment")


def attach_if(condition: object) -> Vote:
    """Vote for the link if the condition holds, and otherwise abstain."""
    return ATTACHED if condition else ABSTAIN


def refuse_if(condition: object) -> Vote:
    """Vote against the link if the condition holds, and otherwise abstain."""
    return NOT_ATTACHED if condition else ABSTAIN


def is_reply(pair: Pair) -> bool:
    """Whether the source replies to the target's speaker, who has yet to take it up."""
    near = follows(pair) or in_group(pair.target)
    return near and can_respond(pair) and replies_to(pair.source, pair.target.speaker, *REPLIES)


def has_content(unit: Unit) -> bool:
    """Whether it says something that another speaker could take up."""
    return not is_bare(unit)


# A speaker goes on.


@rule(
    relation="continuation", target=lambda u: in_conversation(u) and not responds(u), nearest=True
)
def continues_turn(pair: Pair) -> Vote:
    """A unit within a turn continues the one before it."""
    return attach_if(follows(pair))


@rule(relation="continuation", ends="LL", target=lambda u: cues.leans(u) and in_conversation(u))
def opens_with_connective(pair: Pair) -> Vote:
    """An "and" or a "because" goes on from what its speaker last said."""
    return attach_if(pair.distance < 4 and resumes(pair))


@rule(relation="elaboration", ends="LL", source=cues.is_unfinished, target=in_conversation)
def finishes_sentence(pair: Pair) -> Vote:
    """A speaker finishes the sentence that they left open."""
    return attach_if(pair.distance < 4 and resumes(pair))


@rule(relation="q-elab", ends="LL", source=asks, target=lambda u: asks(u) and in_conversation(u))
def asks_again(pair: Pair) -> Vote:
    """A speaker's second question elaborates on their first."""
    return attach_if(resumes(pair) and (follows(pair) or in_group(pair.target)))


@rule(
    relation="alternation",
    ends="LL",
    source=asks,
    target=lambda u: opening(u) == "or" and in_conversation(u),
    nearest=True,
)
def gives_alternative(pair: Pair) -> Vote:
    """An "or" adds to the same speaker's question."""
    return attach_if(pair.same_speaker)


# Questions and answers.


@rule(relation=ANSWER, ends="LL", target=lambda u: answers(u) and responds(u) and question(u))
def says_yes_or_no(pair: Pair) -> Vote:
    """A yes or a no answers the open question."""
    return attach_if(pair.source is question(pair.target))


@rule(relation=ANSWER, ends="LL", target=lambda u: states(u) and opens_turn(u) and question(u))
def speaks_after_question(pair: Pair) -> Vote:
    """A statement that opens a turn answers the open question."""
    return attach_if(pair.source is question(pair.target))


@rule(
    relation=ANSWER,
    ends="LL",
    source=asks_everyone,
    target=lambda u: not (reacts(u) or acknowledges(u)),
    nearest=True,
)
def takes_open_question(pair: Pair) -> Vote:
    """Whoever speaks after a question to everyone answers it."""
    return attach_if(can_respond(pair))


@rule(relation=ANSWER, ends="LL", target=answers, nearest=True)
def answers_too(pair: Pair) -> Vote:
    """Others have said yes or no to it."""
    others = (x.target for x in pair.source.children if x.relation == ANSWER)
    return attach_if(can_respond(pair) and any(map(answers, others)))


@rule(
    relation="q-elab",
    ends="LL",
    target=lambda u: asks(u) and opens_turn(u) and not asks_everyone(u) and in_conversation(u),
)
def asks_back(pair: Pair) -> Vote:
    """A question in reply to a question elaborates on it."""
    return attach_if(pair.source is question(pair.target))


@rule(relation="acknowledgement", ends="LL", target=lambda u: acknowledges(u) or cues.exclaims(u))
def acknowledges_replies(pair: Pair) -> Vote:
    """Every reply that the speaker has had, so a unit can get several parents."""
    return attach_if(is_reply(pair))


# Who talks to whom, and about what.


@rule(
    relation="comment",
    ends="LL",
    source=has_content,
    target=lambda u: in_group(u) and named(u),
    nearest=True,
)
def names_speaker(pair: Pair) -> Vote:
    """A unit that names someone responds to what that person said."""
    return attach_if(pair.source.speaker in named(pair.target) and can_respond(pair))


@rule(relation="comment", ends="LL", source=named, target=in_group, nearest=True)
def was_named(pair: Pair) -> Vote:
    """Someone who was named responds to the unit that named them."""
    return attach_if(pair.target.speaker in named(pair.source) and can_respond(pair))


@rule(relation="comment", ends="LL", source=has_content, nearest=True)
def takes_up_reply(pair: Pair) -> Vote:
    """A speaker takes up the reply that they were given."""
    return attach_if(is_reply(pair))


@rule(ends="LL", target=topics, nearest=True)
def shares_word(pair: Pair) -> Vote:
    """A unit responds to the nearest one that it shares a content word with."""
    return attach_if(topics(pair.source) & topics(pair.target) and can_respond(pair))


@rule(ends="LL", target=lambda u: len(topics(u)) > 1, nearest=True)
def shares_words(pair: Pair) -> Vote:
    """A unit responds to another speaker's that it shares several content words with."""
    return attach_if(not pair.same_speaker and len(topics(pair.source) & topics(pair.target)) > 1)


@rule(ends="LL", target=lambda u: in_group(u) and in_conversation(u) and opens_turn(u))
def takes_up_turn(pair: Pair) -> Vote:
    """A turn of a few units stands for its first."""
    before = turn(previous(pair.target) or pair.target)
    return attach_if(1 < len(before) < 4 and pair.source is before[0] and has_content(before[0]))


@rule(ends="LL", target=lambda u: in_messages(u) and not opens_turn(u), nearest=True)
def posts_again(pair: Pair) -> Vote:
    """A speaker's second message responds to what their first one did."""
    return attach_if(can_respond(pair))


@rule(
    relation="comment", source=lambda u: is_turn(u) and has_content(u), target=reacts, nearest=True
)
def reacts_to_last(pair: Pair) -> Vote:
    """A laugh or an exclamation is about the last turn with any content."""
    return ATTACHED


@rule(relation="acknowledgement", ends="LL", source=cues.greets, target=cues.greets, nearest=True)
def greets_back(pair: Pair) -> Vote:
    """A greeting acknowledges another speaker's greeting."""
    return attach_if(not pair.same_speaker)


@rule(
    relation="parallel",
    ends="LL",
    source=lambda u: not (asks(u) or laughs(u)),
    target=cues.agrees,
    nearest=True,
)
def says_the_same(pair: Pair) -> Vote:
    """A "me too" runs parallel to the last statement."""
    return attach_if(can_respond(pair))


@rule(relation="result", nearest=True)
def meets_move(pair: Pair) -> Vote:
    """A participant's move follows from the turn before it, and the next turn from the move."""
    has_event = pair.source.event or pair.target.event
    return attach_if(has_event and follows(pair) and is_turn(pair.target))


# What nobody responds to.


@rule(ends="LL", source=is_bare, target=lambda u: not acknowledges(u))
def nothing_to_take_up(pair: Pair) -> Vote:
    """Others do not respond to a unit without content, except to acknowledge it."""
    return refuse_if(not pair.same_speaker)


@rule(ends="LL", source=laughs)
def only_a_laugh(pair: Pair) -> Vote:
    """Nobody responds to a laugh."""
    return NOT_ATTACHED


@rule(ends="LL", source=lambda u: any(x.relation == ANSWER for x in u.parents))
def answers_someone_else(pair: Pair) -> Vote:
    """An answer is taken up only by whoever asked, or by its own speaker."""
    return refuse_if(
        not (pair.same_speaker or replies_to(pair.source, pair.target.speaker, ANSWER))
    )


@rule(ends="LL")
def already_passed_over(pair: Pair) -> Vote:
    """A speaker does not go back to what others said before their own last turn."""
    return refuse_if(not (pair.same_speaker or can_respond(pair)))


@rule(ends="LL", target=in_messages)
def not_their_last_word(pair: Pair) -> Vote:
    """A message responds to someone else's latest."""
    return refuse_if(pair.same_speaker or speaks_again(pair.source) < pair.target.index)


@rule(
    ends="LL",
    source=lambda u: not cues.requests(u),
    target=lambda u: cues.refuses(u) and question(u),
)
def nothing_to_refuse(pair: Pair) -> Vote:
    """A refusal does not respond to another speaker's unit that asks for nothing."""
    return refuse_if(not pair.same_speaker)
