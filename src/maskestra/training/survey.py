"""Which dialogues belong to which split, and which heads each corpus feeds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from maskestra.data.corpus import Selection
from maskestra.data.metadata import Metadata
from maskestra.data.ragged import Array
from maskestra.data.schema import Field, Labels
from maskestra.data.store import VERSION
from maskestra.data.task import Task
from maskestra.data.tokenizer import Tokenizer
from maskestra.encoders import Encoder
from maskestra.errors import InputError, listed
from maskestra.files import cached, digest
from maskestra.training.sources import Opened

MOST_VALIDATED = 100_000  # utterances of those held out
MOST_FOR_TOKENIZER = 1_000_000  # utterances of a source


@dataclass(frozen=True)
class Part:
    """The dialogues that one source gives to one split."""

    opened: Opened
    metadata: Metadata
    dialogues: Array  # (dialogues,) of bool
    tasks: Mapping[str, Task]
    held_out: bool = False

    @property
    def name(self) -> str:
        return self.opened.source.path + " (held out)" * self.held_out

    @cached_property
    def feeding(self) -> dict[str, Array]:
        """For each head that is switched on, (dialogues,): which can give it a target."""
        named = self.opened.source.heads
        return {
            head: self.metadata.any(task.candidates(self.metadata)) & self.dialogues
            for head, task in self.tasks.items()
            if named is None or head in named
        }

    @cached_property
    def usable(self) -> Array:
        """(dialogues,): which can give a target to a supervised head or, without one, to any."""
        heads = [name for name, task in self.tasks.items() if task.supervised] or list(self.tasks)
        fed = [self.feeding[head] for head in heads if head in self.feeding]
        return np.any([np.zeros_like(self.dialogues), *fed], axis=0)

    def status(self, head: str) -> str:
        if head not in self.feeding:
            return "off"
        return "on" if self.feeding[head].any() else f"no {self.tasks[head].needs}"

    def selection(self, heads: Sequence[str]) -> Selection:
        on = tuple(head for head in heads if self.status(head) == "on")
        return Selection(self.metadata, self.dialogues, on)

    def fingerprint(self) -> object:
        source = self.opened.source
        return (
            self.opened.digest,
            np.packbits(self.dialogues).tobytes(),
            source.weight,
            source.heads,
        )


def hold_out(parts: Sequence[Part], share: float) -> tuple[list[Part], list[Part]]:
    """Split by each dialogue's draw. Both sides get at least one dialogue that has targets."""
    usable = [part.metadata.draws[part.usable] for part in parts]
    draws, first = np.unique(np.concatenate(usable), return_index=True)
    if len(draws) < 2:
        raise InputError(
            "data.train has one usable dialogue or group, so none can be held out for validation. "
            "Add dialogues, or name other data with --data.val."
        )
    limit = np.clip(share, np.nextafter(draws[0], 1), draws[-1])
    train = [
        replace(part, dialogues=part.dialogues & (part.metadata.draws >= limit)) for part in parts
    ]
    # Of a very large corpus, a part of what is held out says as much as all of it.
    sizes = np.concatenate([part.metadata.sizes[part.usable] for part in parts])[first]
    enough = np.append(draws, 1)[np.searchsorted(np.cumsum(sizes), MOST_VALIDATED) + 1 :]
    limit = min([limit, *enough[:1]])
    return train, [replace(p, dialogues=p.metadata.draws < limit, held_out=True) for p in train]


def hold_out_test(parts: Sequence[Part], share: float) -> tuple[list[Part], list[Part]]:
    """The share never moves, so that every run on these dialogues leaves the same ones out."""
    train = [replace(p, dialogues=p.metadata.draws < 1 - share) for p in parts]
    return train, [replace(p, dialogues=~p.dialogues, held_out=True) for p in train]


def subset(part: Part, fraction: float, seed: int) -> Part:
    """A random share of the usable dialogues, and of the others. For one seed, a smaller share
    lies within a larger."""
    rng, dialogues = np.random.default_rng(seed), np.zeros_like(part.dialogues)
    for kind in (part.usable, part.dialogues & ~part.usable):
        numbers = rng.permutation(np.flatnonzero(kind))
        dialogues[numbers[: max(1, round(fraction * len(numbers)))]] = True
    return replace(part, dialogues=dialogues)


def fed_heads(train: Sequence[Part]) -> list[str]:
    """The heads that have something to learn. A supervised head without is a mistake."""
    heads = []
    for name, task in train[0].tasks.items():
        fed = any(part.status(name) == "on" for part in train)
        needed = [field for field in task.fields if field.closed and field.level != "link"]
        if fed and all(len(labels_of(train, field)) for field in needed):
            heads.append(name)
        elif task.supervised:
            levels = {
                "utterance",
                *(field.level.replace("link", "dialogue") for field in task.fields),
            }
            found = {key for part in train for level in levels for key in part.metadata.keys[level]}
            raise InputError(
                f"The head {name} has no target: no training dialogue that it is on for has a "
                f'"{task.needs}". The fields found are {listed(sorted(found))}. '
                f"{task.advice(name)}".strip()
            )
    if not heads:
        needs = listed(f"{name} needs {task.needs}" for name, task in train[0].tasks.items())
        raise InputError(f"No head has a target in data.train: {needs}.")
    return heads


def labels_of(train: Sequence[Part], field: Field) -> Labels:
    """A field's labels, from the corpora where a head that reads it is on."""
    readers = [name for name, task in train[0].tasks.items() if field in task.fields]
    parts = [part for part in train if any(part.status(name) == "on" for name in readers)]
    return Labels.of(chain.from_iterable(p.metadata.counted(field, p.dialogues) for p in parts))


def roles_of(train: Sequence[Part]) -> Labels:
    counted = (part.metadata.roles.counted(part.metadata.spread(part.dialogues)) for part in train)
    return Labels.of(chain.from_iterable(counted))


def tokenizer_of(train: Sequence[Part], encoder: Encoder, more_texts: Sequence[str]) -> Tokenizer:
    """From the training dialogues, their free-text targets, and `more_texts`."""
    if not encoder.learns_tokenizer:
        return encoder.make_tokenizer([])
    fields = sorted(
        {f for task in train[0].tasks.values() for f in task.fields if not f.closed}, key=str
    )

    def texts() -> Iterator[str]:
        for part in train:
            share = MOST_FOR_TOKENIZER / max(part.metadata.sizes[part.dialogues].sum(), 1)
            yield from part.opened.texts(subset(part, min(share, 1), 0).dialogues)
            for field in fields:
                for text, count in part.metadata.counted(field, part.dialogues):
                    yield from [str(text)] * count
        yield from more_texts

    key = digest(
        VERSION, encoder.describe(), [part.fingerprint() for part in train], fields, more_texts
    )
    folder = cached(
        "tokenizers",
        key,
        lambda new: (new / "json").write_text(encoder.make_tokenizer(texts()).json, "utf-8"),
    )
    return Tokenizer((folder / "json").read_text("utf-8"))
