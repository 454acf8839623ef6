"""The label in `Label: text`, and what its own spelling tells. `speakers.py` weighs the rest."""

import re
from functools import lru_cache

_LABEL = re.compile(
    r"([^\s:：][^:：!?<>，。\t]{0,79}?) ?(?:[:：][*_]{2}|:(?=\s|$|[^\W\d]|[\"'“‘(\[¿¡])|：|\t)"
)
_FULL_STOP = re.compile(r"[^\W\d]{5}\. ")  # a shorter word before a stop may be Mr. or Prof.
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_UNSPACED_PHRASE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{6}")  # longer than a name
_FORMAL = re.compile(
    r"(mr|mrs|ms|miss|mx|dr|prof|judge|justice)\.? .+|[qa]"
    r"|(speaker|spk|participant|student|person|[sp])[ _]?(\d+|[ _][a-z])"
    r"|the (court|witness|clerk|reporter|interpreter|videographer)"
    r"|interviewer|interviewee|respondent|moderator|host|guest|narrator|teacher|students?"
    r"|agent|caller|customer|therapist|counsell?or|doctor|patient|user|assistant",
    re.I,
)
# These head a page, a credit or a remark far more often than they name anyone.
_HEADING = re.compile(
    r"((start|end|due|recording|interview|meeting|file|audio) )?"
    r"(date|time|duration|length|location|place|venue|title|subject|topic|project|name|file|source"
    r"|attendees|participants|speakers|present|agenda|summary|keywords|transcript|meeting|language"
    r"|(transcri|translat|review|subtitl|caption|record)(ed by|er|or|ion|ions|es|s|ing)"
    r"|untertitel|sous-titres|subtítulos|sottotitoli|legendas|ondertiteling|字幕"
    r"|notes?|nb|ps|re|warning|example|tip|reminder|update|action items?|next steps|https?"
    r"|step|number|part|rule|chapter|item|option|first|second|third|one|two|three|finally"
    r"|yes|no|okay|well|also|look|listen|remember|actually|basically|honestly|seriously)( \d+)?",
    re.I,
)
_ALSO_A_ROLE = re.compile(r"subject|translator|reviewer|recording$", re.I)
_ALSO_A_NAME = re.compile(r"No|Yes|Well|NO")
_NOTE = re.compile(r"notes?|nb|ps|action items?", re.I)
_SENTENCE_WORDS = re.compile(
    r"\b(is|are|was|were|be|has|have|said|says|asked|wrote|think|mean|follows|example"
    r"|this|that|these|it|we|you|what|there|thing|things|me|about|because|but)\b"
)


def split_label(line: str) -> tuple[str, str]:
    """What stands before the line's colon or tab, if it could be a name, and the rest.

    Without such a label, they are an empty text and the whole line.
    """
    match = _LABEL.match(line, 0, 100)
    label = _as_label(match[1]) if match else ""
    return (label, line[match.end() :].lstrip()) if match and label else ("", line)


@lru_cache(maxsize=1024)  # a few names open most lines
def _as_label(words: str) -> str:
    """The words without emphasis or brackets around them. Empty if they cannot be a name."""
    label = " ".join(words.strip("*").split())
    if label.startswith("__"):  # Markdown's other emphasis. Elsewhere _ belongs to a nickname
        label = label.strip("_")
    if _BRACKETS.fullmatch(label) and label.startswith("["):
        label = label[1:-1]
    is_cut_short = label.count("(") != label.count(")") or label.count("[") != label.count("]")
    if is_cut_short or label.count(" ") > 11 or _FULL_STOP.search(label):
        return ""
    return label if any(map(str.isalnum, label)) else ""


def is_heading(label: str) -> bool:
    """Whether it is a word such as Date, Note or Subtitles."""
    return _HEADING.fullmatch(label) is not None


def may_speak(label: str, count: int) -> bool:
    """Whether a label that opens so many lines could be a speaker."""
    is_role = count > 1 and _ALSO_A_ROLE.match(label) is not None
    return not is_heading(label) or is_role or is_word_or_name(label)


def is_word_or_name(label: str) -> bool:
    """Whether it often opens a remark, but also names people, as No does."""
    return _ALSO_A_NAME.fullmatch(label) is not None


def is_note(label: str) -> bool:
    """Whether it marks a transcriber's note, however often it comes."""
    return _NOTE.fullmatch(label) is not None


def is_formal(label: str) -> bool:
    """Whether it can only be a speaker, as Dr. Lee, Speaker 2 and Interviewer can."""
    return _FORMAL.fullmatch(label) is not None and not is_clause(label)


def is_clause(label: str) -> bool:
    """Whether it has words that belong in a sentence, as in "The point is"."""
    return _SENTENCE_WORDS.search(_BRACKETS.sub("", label)) is not None


def is_capitalised(label: str) -> bool:
    """Whether its first and last words are spelt as names are. Those between may be "of the"."""
    words = _BRACKETS.sub("", label).split()
    if not any(map(str.isalpha, label)) or _UNSPACED_PHRASE.search(label):
        return False
    return bool(words) and not words[0].islower() and not words[-1].islower()
