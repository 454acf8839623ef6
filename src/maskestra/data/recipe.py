"""How one model's dialogues are turned into batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np

from maskestra.data.batch import Batch, collate
from maskestra.data.example import Example
from maskestra.data.masking import Masked, mask
from maskestra.data.names import Names
from maskestra.data.schema import REFERENCES, Labels, Schema
from maskestra.data.store import Arrays, in_memory
from maskestra.data.task import Scope, Task
from maskestra.data.tokenizer import Tokenizer
from maskestra.data.words import Words, word_chunks
from maskestra.formats.references import Reference


@dataclass(frozen=True)
class Recipe:
    """All that a model's batches depend on, other than the dialogues. It holds no weights."""

    schema: Schema
    tokenizer: Tokenizer
    tasks: Mapping[str, Task]  # by head
    references: Sequence[Reference] = ()
    reads_references: bool = False  # whether the encoder is given the cited texts
    reads_text: bool = False  # whether it is given each utterance's text beside its tokens

    @cached_property
    def margin(self) -> int:
        """The utterances of context on either side of a window: the most that any task needs."""
        return max(task.margin(self.schema.window) for task in self.tasks.values())

    @cached_property
    def names(self) -> list[str]:
        """The ways that references are spoken, if a task hides them. An id with a letter is one."""
        if not any(task.hides_names for task in self.tasks.values()):
            return []
        cited_in_training = self.schema.labels.get(str(REFERENCES), Labels())
        ids = map(str, self.reference_ids.including(cited_in_training).names)
        spoken_ids = {id for id in ids if any(character.isalpha() for character in id)}
        names = {name for reference in self.references for name in reference.names or ()}
        return sorted(names | spoken_ids)

    @cached_property
    def reference_ids(self) -> Labels:
        """The ids of the references that have a text, numbered in their order."""
        return Labels(tuple(reference.id for reference in self.references))

    @cached_property
    def reference_words(self) -> Words | None:
        """The tokens of the reference texts, if the encoder reads them.

        Text 0 is empty, and text k + 1 is that of reference k.
        """
        if not self.reads_references:
            return None
        texts = ["", *(reference.text for reference in self.references)]
        chunks = word_chunks(texts, self.tokenizer, self.schema.utterance_tokens, Names([]))
        return Words(in_memory(chunks))

    def word_chunks(self, texts: Iterable[str]) -> Iterator[Arrays]:
        """The arrays of `Words` for these utterances."""
        limit = self.schema.utterance_tokens
        return word_chunks(texts, self.tokenizer, limit, Names(self.names), self.reads_text)

    def chosen(self, example: Example, heads: Sequence[str], seed: Sequence[int]) -> Masked:
        """Mask an example for training or validation, with the targets that the heads choose.

        Each head draws from a separate generator, so adding one does not change another's draws.
        """
        requests = {}
        for head in heads:
            task = self.tasks[head]
            rng = np.random.default_rng([*seed, crc32(head.encode())])
            requests[head] = task.scope, task.choose(example, rng)
        return mask(example, requests, self.tokenizer.mask)

    def asked(self, example: Example, heads: Sequence[str]) -> Masked:
        """Mask an example for prediction, with the places that the heads ask to predict."""
        requests = {}
        for head in heads:
            task = self.tasks[head]
            requests[head] = task.scope, task.ask(example)
        return mask(example, requests, self.tokenizer.mask)

    @cached_property
    def scopes(self) -> dict[str, Scope]:
        """By head, what its targets count: tokens, utterances or dialogues."""
        return {name: task.scope for name, task in self.tasks.items()}

    def collate(self, masked: Sequence[Masked]) -> Batch:
        """Lay masked examples end to end, as tensors."""
        return collate(masked, self.scopes, self.reference_words)
