"""Decide from a whole file which of the labels in `Label: text` are speakers."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from enum import Enum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from maskestra.dialogue import name_key
from maskestra.errors import InputError, counted, listed
from maskestra.formats.transcripts import names
from maskestra.formats.units import ends_sentence

log = logging.getLogger(__name__)

GIVE_SPEAKERS = "--speakers (data.speakers in fit)"
HABIT = 10  # turns, from which it counts that none of them opens in lower case


class Opening(NamedTuple):
    """A line that may open a turn."""

    label: str  # empty if it has none
    text: str  # after the label
    form: Hashable  # such as whether it has a time
    is_set_apart: bool  # by a blank line, or as the start of a cue
    is_marked: bool  # whether something besides the label says that a turn starts
    is_indented: bool = False

    @property
    def layout(self) -> tuple[Hashable, bool]:
        """What lines have in common if they are laid out alike."""
        return self.form, self.is_set_apart


class Verdict(Enum):
    """What a label is."""

    SPEAKER = "speaker"
    TEXT = "text"
    DOUBTFUL = "doubtful"


class GivenSpeakers:
    """The names that the user gave. Such a name needs no colon."""

    def __init__(self, speakers: Sequence[str]) -> None:
        self.keys = {name_key(speaker) for speaker in speakers}
        longest_first = sorted(filter(None, speakers), key=len, reverse=True)
        choices = "|".join(map(re.escape, longest_first))
        self._opening = re.compile(rf"({choices})(?:$| ?[:：\t]| [-–—] | {{2}})", re.I)

    def split_label(self, line: str) -> tuple[str, str]:
        """Like `names.split_label`, but a given name comes first."""
        match = self._opening.match(line) if self.keys else None
        return (match[1], line[match.end() :].lstrip()) if match else names.split_label(line)

    def among(self, openings: Sequence[Opening], where: str) -> set[str]:
        """The labels that are given names. Another label that recurs gets a warning."""
        counts = Counter(opening.label for opening in openings if opening.label)
        speakers = {label for label in counts if name_key(label) in self.keys}
        for label, count in counts.most_common(5):
            if count > 1 and label not in speakers:
                lines = counted(count, "line")
                log.warning(f'{where}: "{label}" opens {lines}, but is not in {GIVE_SPEAKERS}.')
        return speakers


def verdicts_on(openings: Sequence[Opening]) -> dict[str, Verdict]:
    """A verdict on each label that could be a name, in the order of the file."""
    evidence = _Evidence(openings)
    verdicts = {label: evidence.verdict(label) for label in evidence.lines_of}
    possible = [label for label, verdict in verdicts.items() if verdict is not Verdict.TEXT]
    if len(possible) <= 2:  # a dialogue takes two
        alike = [x for x in possible if names.is_capitalised(x) or evidence.has_nicknames]
        verdicts |= dict.fromkeys(alike, Verdict.SPEAKER)
    return verdicts | dict.fromkeys(evidence.headings_that_take_turns(), Verdict.DOUBTFUL)


def in_doubt(doubtful: Sequence[str], speakers: Sequence[str], where: str) -> InputError:
    """The error that asks the user who the speakers are."""
    besides = f", besides {listed(speakers, 8)}" if speakers else ""
    return InputError(
        f"{where}: who are the speakers? Each of {listed(doubtful, 8)} "
        f"could be one{besides}, or could be text before a colon. "
        f"Name them all with {GIVE_SPEAKERS}, as in --speakers='[Ana, Bo]'."
    )


class _Evidence:
    """What the file shows of its labels, and of the way in which its turns open."""

    def __init__(self, openings: Sequence[Opening]) -> None:
        self.openings = openings
        self.lines_of: dict[str, list[Opening]] = defaultdict(list)  # by label that may speak
        self.plain_lines: list[Opening] = []  # all other lines below the first turn
        self._sort_lines()

        self.counts: Counter[str] = Counter()  # DANA and Dana count together
        for label, lines in self.lines_of.items():
            self.counts[label.casefold()] += len(lines)
        self.at_margin = {
            label
            for label, lines in self.lines_of.items()
            if not all(line.is_indented for line in lines)
        }
        self.leading = self._leading_labels()
        turns = [line for label in self.leading for line in self.lines_of[label]]
        self.turn_layouts = {turn.layout for turn in turns}
        self.turn_forms = {form for form, _ in self.turn_layouts}
        self.plain_layouts = {line.layout for line in self.plain_lines}
        self.plain_forms = {form for form, _ in self.plain_layouts}
        self.in_capitals = all(label.isupper() for label in self.leading)
        self.has_nicknames = not all(map(names.is_capitalised, self.leading))
        self.in_full = all(" " in label for label in self.leading)
        opens_small = any(turn.text[:1].islower() for turn in turns)
        self.never_opens_small = len(turns) >= HABIT and not opens_small

    def _sort_lines(self) -> None:
        labels = Counter(opening.label for opening in self.openings if opening.label)
        possible = {label for label, count in labels.items() if names.may_speak(label, count)}
        for opening in self.openings:
            if opening.label in possible:
                self.lines_of[opening.label].append(opening)
            elif self.lines_of:
                self.plain_lines.append(opening)

    @cached_property
    def after_sentence(self) -> Counter[str]:
        """How often each label follows the end of a sentence, or opens the file."""
        counts = Counter([self.openings[0].label])
        pairs = pairwise(self.openings)
        counts.update(line.label for above, line in pairs if ends_sentence(above.text))
        return counts

    @cached_property
    def is_punctuated(self) -> bool:
        """Whether nearly every turn follows the end of a sentence."""
        turns = sum(len(self.lines_of[label]) for label in self.leading)
        return sum(self.after_sentence[label] for label in self.leading) > 0.8 * turns

    def headings_that_take_turns(self) -> list[str]:
        """Labels such as Two or Source that open many lines, in the way that turns are opened."""
        like_turns = (line for line in self.plain_lines if line.layout in self.turn_layouts)
        counts = Counter(line.label for line in like_turns if line.label)
        least = max(2, self.counts.total() / 3)
        return [x for x, count in counts.items() if count >= least and not names.is_note(x)]

    def _leading_labels(self) -> list[str]:
        """Those that show how a turn opens: the two commonest that recur, or else the first."""
        labels = [label for label in self.lines_of if not names.is_clause(label)]
        marked = [label for label in labels if self._is_marked(label)]
        labels = marked if len(marked) > 1 else labels
        labels.sort(key=lambda label: -self.counts[label.casefold()])
        recurring = [label for label in labels[:2] if self._recurs(label)]
        return recurring or labels[:1]

    def _is_marked(self, label: str) -> bool:
        return any(line.is_marked for line in self.lines_of[label])

    def _recurs(self, label: str) -> bool:
        return self.counts[label.casefold()] > 1

    def verdict(self, label: str) -> Verdict:
        """Go by the label's form, then by the layout of its lines, and last by its spelling."""
        lines = self.lines_of[label]
        layouts = {line.layout for line in lines}
        is_capitalised = names.is_capitalised(label)
        stands_as_turn = bool(layouts & self.turn_layouts)
        stands_as_text = layouts <= self.plain_layouts

        if names.is_clause(label):
            is_odd_name = self._recurs(label) and stands_as_turn and not stands_as_text
            return Verdict.SPEAKER if is_odd_name else Verdict.TEXT
        if names.is_formal(label) or (is_capitalised and self._is_marked(label)):
            return Verdict.SPEAKER
        if {line.form for line in lines} <= self.plain_forms - self.turn_forms:
            return Verdict.TEXT
        if self._recurs(label) and label not in self.at_margin and len(self.at_margin) > 1:
            return Verdict.DOUBTFUL  # it is indented below the turns of two others
        if stands_as_turn and not stands_as_text:
            return Verdict.SPEAKER
        if names.is_word_or_name(label):
            return Verdict.DOUBTFUL if self._recurs(label) else Verdict.TEXT
        if stands_as_text and not stands_as_turn and not self._recurs(label):
            return Verdict.DOUBTFUL if is_capitalised and " " in label else Verdict.TEXT
        if not is_capitalised:
            return self._verdict_on_lower_case(label)
        if self._recurs(label):
            return Verdict.SPEAKER if stands_as_turn or not stands_as_text else Verdict.DOUBTFUL
        return self._verdict_on_single(label, lines[0].text)

    def _verdict_on_lower_case(self, label: str) -> Verdict:
        if self.has_nicknames and (" " not in label or self.in_full):
            return Verdict.SPEAKER if self._recurs(label) else Verdict.DOUBTFUL
        if not self.after_sentence[label] and self.is_punctuated:
            return Verdict.TEXT  # a wrapped line that happens to have a colon
        if self.counts[label.casefold()] > 2:
            return Verdict.SPEAKER
        goes_on_small = all(line.text[:1].islower() for line in self.lines_of[label])
        return Verdict.TEXT if goes_on_small and self.never_opens_small else Verdict.DOUBTFUL

    def _verdict_on_single(self, label: str, text: str) -> Verdict:
        """A label that comes once is a speaker if it is written as the leading speakers are."""
        if text[:1].islower() and self.never_opens_small:
            return Verdict.TEXT
        if self.in_capitals and label.isupper():
            return Verdict.SPEAKER
        is_full_name = " " in label and not names.is_heading(label.split()[-1])
        if self.in_full and is_full_name and text[:1].isalpha():
            return Verdict.SPEAKER
        return Verdict.DOUBTFUL


def names_hold(speakers: Sequence[str | None]) -> bool:
    """Whether a file names only a change of speaker, so that a name holds until the next.

    If it repeats the name while a speaker goes on, a cue without a name is by someone unknown.
    """
    repeats = sum(1 for before, after in pairwise(speakers) if before and before == after)
    return repeats < speakers.count(None)
