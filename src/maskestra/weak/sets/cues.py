"""What a unit of English chat does, told from word lists."""

import re

from maskestra.weak.pairs import Unit, trait


def words(text: str) -> frozenset[str]:
    """The set of the words in a text, for writing a word list."""
    return frozenset(text.split())


WH_WORDS = words("what whats who whos where wheres when why how hows which")
AUXILIARIES = words("do does did is are was were can could will would should shall have has am")
SUBJECTS = words("you u i we it there that this he she they anyone anybody someone somebody any")
EVERYONE = words("anyone anybody any1 someone somebody someones noone everyone guys")
YES = words("yes yeah yea yep yup ya yah aye sure indeed certainly definitely absolutely")
NO = words("no nope nah none nothing neither nor never")
REGRET = words("sorry sry soz apologies afraid fraid unfortunately sadly")
NEGATION = NO | words("not dont cant havent doesnt didnt wont cannot out")
ASSENT = words("ok okay k kk oki okey alright right fine cool great good nice awesome deal done")
THANKS = words("thanks thank thx ty thanx cheers ta np")
SURPRISE = words("oh ah ahh ahhh aw aww hm hmm hmmm wow ouch oops damn darn meh argh yay ooh doh")
GREETINGS = words("hi hello hey hiya morning evening bye goodbye")
JOINERS = words("and but or so because cause cos since though although then also plus otherwise")
DEPENDENTS = words("if unless when until which that for to with in at like as just not only even")
COMMON = words(
    """a an the my your his her its our their me him us them im ive id ill youre youve thats
    theres of on by from about into up down off over be been being had having get got go going want
    need try use using know think see make some all one more too very well now here these those than
    still really much way thing something anything other might may isnt please work works url emoji
    filepath"""
).union(WH_WORDS, AUXILIARIES, SUBJECTS, EVERYONE, YES, NEGATION, REGRET, ASSENT, THANKS, SURPRISE)
COMMON |= JOINERS | DEPENDENTS

_QUESTION_MARK = re.compile(r"\?(?!\w+=)")  # but not the one in a web address
_NEED = re.compile(r"((i|we) )?((really|still|just) )?(need|want|am looking|looking|would like)\b")
_LAUGH = re.compile(r"(a?(ha|he){2,}h?|lo+l+|heh|lmao|rofl|xd|[dpos])")


def opening(unit: Unit) -> str:
    """Its first word, or an empty string."""
    return unit.words[0] if unit.words else ""


@trait
def asks(unit: Unit) -> bool:
    """Whether it is a question, with or without a question mark."""
    first, second = [*unit.words, "", ""][:2]
    return not unit.event and bool(
        _QUESTION_MARK.search(unit.text)
        or (first in AUXILIARIES and second in SUBJECTS and second not in ("it", "that", "this"))
        or (first in WH_WORDS and second in AUXILIARIES)
        or not {"anyone", "anybody", "any1"}.isdisjoint(unit.words[:3])
    )


@trait
def asks_everyone(unit: Unit) -> bool:
    """Whether it is a question to the whole group, such as "anyone there?"."""
    return asks(unit) and not EVERYONE.isdisjoint(unit.words)


@trait
def requests(unit: Unit) -> bool:
    """Whether it calls for an answer, as a question or by stating a need."""
    return asks(unit) or bool(_NEED.match(" ".join(unit.words[:5])))


@trait
def leans(unit: Unit) -> bool:
    """Whether it cannot stand without what its speaker said before."""
    return opening(unit) in JOINERS or opening(unit) in DEPENDENTS


@trait
def refuses(unit: Unit) -> bool:
    """Whether it says no, or regrets."""
    start = unit.words[:4]
    denies = opening(unit) in NO or (len(unit.words) < 7 and not NEGATION.isdisjoint(start))
    return (denies or not REGRET.isdisjoint(unit.words)) and not (asks(unit) or reassures(unit))


@trait
def reassures(unit: Unit) -> bool:
    """Whether it says "no problem" or the like, which is no refusal."""
    return bool(re.search(r"\bno (worries|problem|probs?)\b|\bnever ?mind\b", unit.text.lower()))


@trait
def answers(unit: Unit) -> bool:
    """Whether it reads like a yes or a no."""
    short = " ".join(unit.words) in ("i do", "i have", "i can", "i am", "me", "i did", "i will")
    echo = opening(unit) == "same" or unit.words[:2] in (["me", "neither"], ["me", "too"])
    return refuses(unit) or (not asks(unit) and (opening(unit) in YES or short or echo))


@trait
def acknowledges(unit: Unit) -> bool:
    """Whether it opens with an "ok", thanks or the like."""
    first = opening(unit)
    resigned = unit.words[:2] in (["oh", "well"], ["ah", "well"], ["i", "see"])
    return not asks(unit) and (first in ASSENT or first in THANKS or reassures(unit) or resigned)


@trait
def laughs(unit: Unit) -> bool:
    """A laugh or an emoticon, and nothing else."""
    return all(_LAUGH.fullmatch(word) for word in unit.words)


@trait
def exclaims(unit: Unit) -> bool:
    """Whether it opens with an "oh", a laugh or the like."""
    return not asks(unit) and (opening(unit) in SURPRISE or bool(_LAUGH.fullmatch(opening(unit))))


@trait
def is_bare(unit: Unit) -> bool:
    """Whether it has no content that another speaker could take up."""
    return (
        not asks(unit)
        and len(unit.words) < 5
        and (
            laughs(unit)
            or refuses(unit)
            or (not topics(unit) and (acknowledges(unit) or exclaims(unit)))
        )
    )


@trait
def topics(unit: Unit) -> frozenset[str]:
    """Its content words, roughly stemmed."""
    content = (word for word in unit.words if len(word) > 2 and word not in COMMON)
    return frozenset(re.sub(r"(?<=...)(ing|ed|es|s|e)$", "", word) for word in content)


@trait
def reacts(unit: Unit) -> bool:
    """Whether it is a laugh or an exclamation."""
    return not unit.event and (laughs(unit) or exclaims(unit))


@trait
def states(unit: Unit) -> bool:
    """Whether it is none of the above."""
    return not (asks(unit) or answers(unit) or acknowledges(unit) or reacts(unit))


def is_unfinished(unit: Unit) -> bool:
    """Whether its sentence must go on in a later unit."""
    return unit.text.endswith((",", "-")) or opening(unit) in ("if", "when")


def greets(unit: Unit) -> bool:
    """Whether it opens with a greeting or a farewell."""
    return opening(unit) in GREETINGS


def agrees(unit: Unit) -> bool:
    """Whether it has a "too", an "either" or the like."""
    return not {"too", "either", "neither", "same"}.isdisjoint(unit.words)
