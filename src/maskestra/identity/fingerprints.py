"""Digests of what is said in a dialogue, sentence by sentence.

Only letters and digits count, so case, spacing and punctuation make no difference.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from maskestra.dialogue import Dialogue, Label, name_key
from maskestra.files import digest
from maskestra.identity.turns import turn_numbers

Array = NDArray[Any]

OPENING = 32  # letters
LEAST_EVIDENCE = 40  # letters. Fewer than this say nothing of which dialogue they are from
# Two dialogues that are within both of these can be identical by chance.
SHORT_LETTERS, SHORT_SENTENCES = 160, 8
_ADDED_NUMBERS = re.compile(r"( \(\d+\)){1,9}$")
_NOT_A_LETTER = re.compile(r"[\W_]+")
# It cuts wherever `--unit sentence` does, so both units of a dialogue give the same sentences.
_SENTENCE_END = re.compile(r"[.!?…؟।][\"'”’)\]»」』]*\s+|[。！？]")

# The arrays with an entry for each sentence, and those with one for each dialogue.
OF_SENTENCES = {
    "texts": np.uint32,
    "openings": np.uint32,
    "sketches": np.uint64,
    "letters": np.int32,
    "turns": np.float32,
    "utterances": np.int32,
}
OF_DIALOGUES = {"contents": np.uint64, "ids": np.uint32, "sentences": np.int32}


@dataclass(frozen=True)
class Fingerprint:
    """One version of a dialogue. Every utterance has at least one sentence."""

    content: int  # a digest of all its letters, however they are cut into utterances
    id: int  # a digest of its id
    texts: list[int]  # (sentences,): a digest of each
    openings: list[int]  # (sentences,): a digest of the letters from there on, up to OPENING
    sketches: list[int]  # (sentences,): see `_sketches`
    letters: list[int]  # (sentences,): how long each is
    turns: list[float]  # (sentences,): the turn number of its utterance
    utterances: list[int]  # (sentences,): the index of its utterance

    @classmethod
    def of(cls, dialogue: Dialogue, position: int = 0) -> Fingerprint:
        """A dialogue without an id is known by its `position` in its file."""
        sentences, texts, owners = [], [], []
        for index, utterance in enumerate(dialogue.utterances):
            found = sentences_in(utterance.text)
            sentences += found or [""]
            texts += found or [utterance.text.strip()]  # such as a smiley
            owners += [index] * max(len(found), 1)

        stream = "".join(sentences)
        openings, start = [], 0
        for sentence in sentences:
            openings.append(crc32(stream[start : start + OPENING].encode()))
            start += len(sentence)

        lengths = [len(sentence) for sentence in sentences]
        name = _lasting_name(dialogue.id, position)
        numbers = turn_numbers(dialogue) or range(1, len(dialogue.utterances) + 1)
        content = stream or "\n".join(texts)
        if len(stream) < LEAST_EVIDENCE and numbers and numbers[-1] > len(numbers):
            content += f" {name} {numbers}"  # one filtered "Okay." is not every other
        return cls(
            content=int.from_bytes(blake2b(content.encode(), digest_size=8).digest()),
            id=crc32(name.encode()),
            texts=[crc32(text.encode()) for text in texts],
            openings=openings,
            sketches=_sketches(stream, lengths),
            letters=lengths,
            turns=[numbers[index] for index in owners],
            utterances=owners,
        )

    def __len__(self) -> int:
        return len(self.texts)

    def turn_of_utterance(self) -> dict[int, float]:
        """Each utterance's turn number, by its index."""
        return dict(zip(self.utterances, self.turns, strict=True))

    @property
    def is_short(self) -> bool:
        """Whether another dialogue could say just the same."""
        return sum(self.letters) <= SHORT_LETTERS and len(self) <= SHORT_SENTENCES

    @property
    def is_filtered(self) -> bool:
        """Whether its turn numbers show that rows are missing."""
        return bool(self.turns) and self.turns[-1] > self.utterances[-1] + 1


def _sketches(stream: str, lengths: list[int]) -> list[int]:
    """For each sentence, 64 bits of which a typo changes four at most.

    Each pair of neighbouring letters flips one bit. So the sketch of several sentences is the
    exclusive or of theirs, wherever they are cut.
    """
    letters = np.frombuffer(f" {stream}".encode("utf-32-le"), np.uint32).astype(np.uint64)
    pairs = scrambled(scrambled(letters[:-1]) ^ letters[1:])
    flips = np.zeros(len(letters), np.uint64)
    flips[1:] = np.uint64(1) << (pairs >> np.uint64(58))
    at_ends = np.bitwise_xor.accumulate(flips)[list(accumulate(lengths, initial=0))]
    return list((at_ends[:-1] ^ at_ends[1:]).tolist())


def scrambled(values: Array) -> Array:
    """Each number's multiplicative hash, whose high bits are the best mixed."""
    return (values.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)


def _lasting_name(id: Label | None, position: int) -> str:
    """The same before and after a sheet has made up an id, or added a number to a repeated one."""
    if id is None:
        return "dialogue" if position == 0 else f"dialogue ({position + 1})"
    name = name_key(id)
    stem = _ADDED_NUMBERS.sub("", name)
    return name if stem == "dialogue" else stem


def sentences_in(text: str) -> list[str]:
    """The letters of each sentence that has any."""
    folded = (unicodedata.normalize("NFKC", part).casefold() for part in _SENTENCE_END.split(text))
    letters = (_NOT_A_LETTER.sub("", part) for part in folded)
    return [sentence for sentence in letters if sentence]


class Fingerprints:
    """Those of many dialogues, as flat arrays."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = {name: arrays[name] for name in (*OF_DIALOGUES, *OF_SENTENCES)}
        self.contents, self.ids = arrays["contents"], arrays["ids"]  # (dialogues,)
        self.sentences = arrays["sentences"]  # (dialogues,): how many each has
        self.offsets = np.concatenate([[0], np.cumsum(self.sentences, dtype=np.int64)])

    @classmethod
    def of(cls, prints: Sequence[Fingerprint]) -> Fingerprints:
        """Lay single fingerprints end to end."""
        values: dict[str, list[Any]] = {
            "contents": [one.content for one in prints],
            "ids": [one.id for one in prints],
            "sentences": [len(one) for one in prints],
        }
        for name in OF_SENTENCES:
            values[name] = [value for one in prints for value in getattr(one, name)]
        kinds = OF_DIALOGUES | OF_SENTENCES
        return cls({name: np.array(values[name], kind) for name, kind in kinds.items()})

    @classmethod
    def of_dialogues(cls, dialogues: Iterable[Dialogue], position: int = 0) -> Fingerprints:
        """Those of some dialogues, the first of which stands at `position` in its file."""
        return cls.of([Fingerprint.of(one, place) for place, one in enumerate(dialogues, position)])

    @classmethod
    def joined(cls, groups: Sequence[Fingerprints]) -> Fingerprints:
        """The dialogues of several groups, in order."""
        groups = groups or [cls.of([])]
        if len(groups) == 1:
            return groups[0]
        names = groups[0].arrays
        return cls({name: np.concatenate([g.arrays[name] for g in groups]) for name in names})

    def __len__(self) -> int:
        return len(self.contents)

    def __getitem__(self, dialogue: int) -> Fingerprint:
        rows = self.rows_of(dialogue)
        lists = {name: self.arrays[name][rows].tolist() for name in OF_SENTENCES}
        return Fingerprint(int(self.contents[dialogue]), int(self.ids[dialogue]), **lists)

    def rows_of(self, dialogue: int) -> slice:
        """Where a dialogue's sentences lie in the arrays."""
        return slice(self.offsets[dialogue], self.offsets[dialogue + 1])

    def spread(self, by_dialogue: Array) -> Array:
        """(dialogues,) -> (sentences,)."""
        return np.repeat(by_dialogue, self.sentences)

    def select(self, chosen: Array) -> Fingerprints:
        """Those of the dialogues where `chosen` is true."""
        rows = self.spread(chosen)
        return Fingerprints(
            {name: x[chosen if name in OF_DIALOGUES else rows] for name, x in self.arrays.items()}
        )

    @cached_property
    def letters(self) -> Array:
        """(dialogues,): how long each is."""
        totals = np.zeros(len(self), np.int64)
        spoken = self.sentences > 0
        if spoken.any():
            totals[spoken] = np.add.reduceat(self.arrays["letters"], self.offsets[:-1][spoken])
        return totals

    @cached_property
    def short(self) -> Array:
        """(dialogues,): `Fingerprint.is_short` of each."""
        return (self.letters <= SHORT_LETTERS) & (self.sentences <= SHORT_SENTENCES)

    @cached_property
    def filtered(self) -> Array:
        """(dialogues,): `Fingerprint.is_filtered` of each."""
        found = np.zeros(len(self), bool)
        spoken = self.sentences > 0
        last = self.offsets[1:][spoken] - 1
        found[spoken] = self.arrays["turns"][last] > self.arrays["utterances"][last] + 1
        return found


def digest_of_contents(groups: Iterable[Fingerprints]) -> str:
    """What tells whether two runs were tested on the same dialogues."""
    return digest([group.contents.tobytes() for group in groups])
