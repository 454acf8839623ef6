"""What a model has been trained on and what was held out from it, as digests."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
import safetensors.numpy

from maskestra.identity.alignment import align
from maskestra.identity.fingerprints import Array, Fingerprints
from maskestra.identity.search import Index, Match, identities
from maskestra.scoring.seen import Seen

_LABELLED, _UNKNOWN = "labelled ", "unknown "  # open the names of a field's arrays


class Side(IntEnum):
    """The sides of a run's split."""

    TRAIN = 0
    VAL = 1
    TEST = 2


def _no_digests() -> Array:
    return np.empty(0, np.uint64)


@dataclass(frozen=True)
class Record:
    """The dialogues of a run, and those that the model it started from was trained on.

    Fields are named by `Field.key`, such as "utterance.act".
    """

    prints: Fingerprints  # of those that gave labels, and of those that were held out
    sides: Array  # (dialogues,) of `Side`
    labelled: Mapping[str, Array]  # by field, (sentences,): whether its label was used
    read: Array = field(default_factory=_no_digests)  # identities of the others trained on
    stock: Array = field(default_factory=_no_digests)  # see `stock_contents`
    unknown: frozenset[str] = frozenset()  # fields learnt by a model that kept no record

    @classmethod
    def blank(cls, unknown: Sequence[str] = ()) -> Record:
        """A record without any dialogue."""
        return cls(Fingerprints.of([]), np.empty(0, np.int8), {}, unknown=frozenset(unknown))

    @classmethod
    def joined(cls, records: Sequence[Record]) -> Record:
        """Everything that any of the records holds."""
        fields = sorted({name for record in records for name in record.labelled})
        return cls(
            Fingerprints.joined([record.prints for record in records]),
            np.concatenate([record.sides for record in records]),
            {name: np.concatenate([r._flags(name) for r in records]) for name in fields},
            np.unique(np.concatenate([record.read for record in records])),
            np.unique(np.concatenate([record.stock for record in records])),
            frozenset().union(*(record.unknown for record in records)),
        )

    def trained_on(self) -> Record:
        """Without what was held out. It is what a model passes on to one that starts from it."""
        kept = self.sides == Side.TRAIN
        rows = self.prints.spread(kept)
        labelled = {name: flags[rows] for name, flags in self.labelled.items()}
        prints = self.prints.select(kept)
        return Record(prints, self.sides[kept], labelled, self.read, self.stock, self.unknown)

    def _flags(self, name: str) -> Array:
        return self.labelled.get(name, np.zeros(self.prints.offsets[-1], bool))

    def to_bytes(self) -> bytes:
        """All of it as a safetensors file."""
        arrays = self.prints.arrays | {"sides": self.sides, "read": self.read, "stock": self.stock}
        arrays |= {_LABELLED + name: flags for name, flags in self.labelled.items()}
        arrays |= {_UNKNOWN + name: np.ones(1, bool) for name in sorted(self.unknown)}
        return safetensors.numpy.save({k: np.ascontiguousarray(x) for k, x in arrays.items()})

    @classmethod
    def from_bytes(cls, stored: bytes) -> Record:
        """The reverse of `to_bytes`."""
        arrays = safetensors.numpy.load(stored)

        def under(prefix: str) -> dict[str, Array]:
            return {k.removeprefix(prefix): x for k, x in arrays.items() if k.startswith(prefix)}

        return cls(
            Fingerprints(arrays),
            arrays["sides"],
            under(_LABELLED),
            arrays["read"],
            arrays["stock"],
            frozenset(under(_UNKNOWN)),
        )

    @cached_property
    def _index(self) -> Index:
        return Index(self.prints)

    @cached_property
    def _copies(self) -> dict[int, list[int]]:
        copies: dict[int, list[int]] = {}
        for dialogue, identity in enumerate(identities(self.prints, self.stock).tolist()):
            copies.setdefault(identity, []).append(dialogue)
        return copies

    def matches(self, queries: Fingerprints) -> Iterator[Match]:
        """Every pair of a query and a dialogue of the record that are versions of one."""
        if not len(self.prints):
            return
        for query, identity in enumerate(identities(queries, self.stock).tolist()):
            for known in self._copies.get(identity, ()):
                yield Match(query, known, align(queries[query], self.prints[known]))
        yield from self._index.matches(queries)

    def has_read(self, queries: Fingerprints) -> Array:
        """(queries,): which were trained on without any label."""
        keys = identities(queries, self.stock)
        return np.searchsorted(self.read, keys, side="right") > np.searchsorted(self.read, keys)

    def exposures(self, queries: Fingerprints) -> list[Exposure]:
        """What the model has seen of each dialogue."""
        exposures = [Exposure(self.unknown, read) for read in self.has_read(queries).tolist()]
        for match in self.matches(queries):
            side = self.sides[match.known]
            if side == Side.TEST:
                continue
            exposure = exposures[match.query]
            owners = queries.arrays["utterances"][queries.rows_of(match.query)].tolist()
            exposure.read |= bool(side == Side.TRAIN)
            used = exposure.trained if side == Side.TRAIN else exposure.validated
            for name, flags in self.labelled.items():
                own = flags[self.prints.rows_of(match.known)]
                found = {owners[ours] for ours, theirs in match.alignment.pairs if own[theirs]}
                used.setdefault(name, set()).update(found)
        return exposures


@dataclass
class Exposure:
    """What a model has seen of one dialogue."""

    unknown: frozenset[str]
    read: bool  # whether its text was trained on
    trained: dict[str, set[int]] = field(default_factory=dict)  # utterances, by field
    validated: dict[str, set[int]] = field(default_factory=dict)

    def of_utterances(self, name: str, count: int) -> list[Seen | None]:
        """For each utterance's label in this field. None is where the record cannot say."""
        trained, validated = self.trained.get(name, ()), self.validated.get(name, ())
        return [self._seen(name, n in trained, n in validated) for n in range(count)]

    def of_dialogue(self, name: str) -> Seen | None:
        """For the label of the whole dialogue in this field."""
        return self._seen(name, bool(self.trained.get(name)), bool(self.validated.get(name)))

    def _seen(self, name: str, trained: bool, validated: bool) -> Seen | None:
        if trained:
            return "label"
        if name in self.unknown:
            return None
        if validated:
            return "validation"
        return "text" if self.read else "no"
