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
    follows,
    in_conversation,
    in_group,
    in_messages,
    is_heard,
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
    return ATTACHED if condition else ABSTAIN


def refuse_if(condition: object) -> Vote:
    return NOT_ATTACHED if condition else ABSTAIN


def is_reply(pair: Pair) -> bool:
    """Whether the source replies to the target's speaker, who has yet to take it up."""
    near = follows(pair) or in_group(pair.target)
    return near and is_heard(pair) and replies_to(pair.source, pair.target.speaker, *REPLIES)


def has_content(unit: Unit) -> bool:
    return not is_bare(unit)


# A speaker goes on.


@rule(
    relation="continuation", target=lambda u: in_conversation(u) and not responds(u), nearest=True
)
def continues_turn(pair: Pair) -> Vote:
    return attach_if(follows(pair))


@rule(relation="continuation", ends="LL", target=lambda u: cues.leans(u) and in_conversation(u))
def opens_with_connective(pair: Pair) -> Vote:
    return attach_if(pair.distance < 4 and resumes(pair))


@rule(relation="elaboration", ends="LL", source=cues.is_unfinished, target=in_conversation)
def finishes_sentence(pair: Pair) -> Vote:
    return attach_if(pair.distance < 4 and resumes(pair))


@rule(relation="q-elab", ends="LL", source=asks, target=lambda u: asks(u) and in_conversation(u))
def asks_again(pair: Pair) -> Vote:
    return attach_if(resumes(pair) and (follows(pair) or in_group(pair.target)))


@rule(
    relation="alternation",
    ends="LL",
    source=asks,
    target=lambda u: opening(u) == "or" and in_conversation(u),
    nearest=True,
)
def gives_alternative(pair: Pair) -> Vote:
    return attach_if(pair.same_speaker)


# Questions and answers.


@rule(relation=ANSWER, ends="LL", target=lambda u: answers(u) and responds(u) and question(u))
def says_yes_or_no(pair: Pair) -> Vote:
    return attach_if(pair.source is question(pair.target))


@rule(relation=ANSWER, ends="LL", target=lambda u: states(u) and opens_turn(u) and question(u))
def speaks_after_question(pair: Pair) -> Vote:
    return attach_if(pair.source is question(pair.target))


@rule(
    relation=ANSWER,
    ends="LL",
    source=asks_everyone,
    target=lambda u: not (reacts(u) or acknowledges(u)),
    nearest=True,
)
def takes_open_question(pair: Pair) -> Vote:
    return attach_if(is_heard(pair))


@rule(relation=ANSWER, ends="LL", target=answers, nearest=True)
def answers_too(pair: Pair) -> Vote:
    """Others have said yes or no to it."""
    others = (x.target for x in pair.source.children if x.relation == ANSWER)
    return attach_if(is_heard(pair) and any(map(answers, others)))


@rule(
    relation="q-elab",
    ends="LL",
    target=lambda u: asks(u) and opens_turn(u) and not asks_everyone(u) and in_conversation(u),
)
def asks_back(pair: Pair) -> Vote:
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
    return attach_if(pair.source.speaker in named(pair.target) and is_heard(pair))


@rule(relation="comment", ends="LL", source=named, target=in_group, nearest=True)
def was_named(pair: Pair) -> Vote:
    return attach_if(pair.target.speaker in named(pair.source) and is_heard(pair))


@rule(relation="comment", ends="LL", source=has_content, nearest=True)
def takes_up_reply(pair: Pair) -> Vote:
    return attach_if(is_reply(pair))


@rule(ends="LL", target=topics, nearest=True)
def shares_word(pair: Pair) -> Vote:
    return attach_if(topics(pair.source) & topics(pair.target) and is_heard(pair))


@rule(ends="LL", target=lambda u: len(topics(u)) > 1, nearest=True)
def shares_words(pair: Pair) -> Vote:
    return attach_if(not pair.same_speaker and len(topics(pair.source) & topics(pair.target)) > 1)


@rule(ends="LL", target=lambda u: in_group(u) and in_conversation(u) and opens_turn(u))
def takes_up_turn(pair: Pair) -> Vote:
    """A turn of a few units stands for its first."""
    before = turn(previous(pair.target) or pair.target)
    return attach_if(1 < len(before) < 4 and pair.source is before[0] and has_content(before[0]))


@rule(ends="LL", target=lambda u: in_messages(u) and not opens_turn(u), nearest=True)
def posts_again(pair: Pair) -> Vote:
    return attach_if(is_heard(pair))


@rule(
    relation="comment", source=lambda u: is_turn(u) and has_content(u), target=reacts, nearest=True
)
def reacts_to_last(pair: Pair) -> Vote:
    return ATTACHED


@rule(relation="acknowledgement", ends="LL", source=cues.greets, target=cues.greets, nearest=True)
def greets_back(pair: Pair) -> Vote:
    return attach_if(not pair.same_speaker)


@rule(
    relation="parallel",
    ends="LL",
    source=lambda u: not (asks(u) or laughs(u)),
    target=cues.agrees,
    nearest=True,
)
def says_the_same(pair: Pair) -> Vote:
    return attach_if(is_heard(pair))


@rule(relation="result", nearest=True)
def meets_move(pair: Pair) -> Vote:
    """A participant's move follows from the turn before it, and the next turn from the move."""
    ends = pair.source, pair.target
    return attach_if((ends[0].event or ends[1].event) and follows(pair) and is_turn(ends[1]))


# What nobody responds to.


@rule(ends="LL", source=is_bare, target=lambda u: not acknowledges(u))
def nothing_to_take_up(pair: Pair) -> Vote:
    return refuse_if(not pair.same_speaker)


@rule(ends="LL", source=laughs)
def only_a_laugh(pair: Pair) -> Vote:
    return NOT_ATTACHED


@rule(ends="LL", source=lambda u: any(x.relation == ANSWER for x in u.parents))
def answers_someone_else(pair: Pair) -> Vote:
    return refuse_if(
        not (pair.same_speaker or replies_to(pair.source, pair.target.speaker, ANSWER))
    )


@rule(ends="LL")
def already_passed_over(pair: Pair) -> Vote:
    return refuse_if(not (pair.same_speaker or is_heard(pair)))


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
    return refuse_if(not pair.same_speaker)
