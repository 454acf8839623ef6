"""All that turning dialogues into a model's batches depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np

from maskestra.data.batch import Batch, collate
from maskestra.data.example import Example
from maskestra.data.masking import Masked, mask
from maskestra.data.names import Names
from maskestra.data.schema import REFERENCES, Labels, Schema
from maskestra.data.store import in_memory
from maskestra.data.task import Scope, Task
from maskestra.data.tokenizer import Tokenizer
from maskestra.data.words import Words, word_chunks
from maskestra.formats.references import Reference


@dataclass(frozen=True)
class Recipe:
    schema: Schema
    tokenizer: Tokenizer
    tasks: Mapping[str, Task]  # by head
    references: Sequence[Reference] = ()
    reads_references: bool = False  # whether the encoder is given the cited texts

    @cached_property
    def margin(self) -> int:
        return max(task.margin(self.schema.window) for task in self.tasks.values())

    @cached_property
    def names(self) -> list[str]:
        """The ways that references are spoken, if a task hides them. An id with a letter is one."""
        if not any(task.hides_names for task in self.tasks.values()):
            return []
        ids = self.reference_ids.including(self.schema.labels.get(str(REFERENCES), Labels())).names
        names = {name for reference in self.references for name in reference.names or ()}
        return sorted(names | {str(id) for id in ids if any(map(str.isalpha, str(id)))})

    @cached_property
    def reference_ids(self) -> Labels:
        return Labels(tuple(reference.id for reference in self.references))

    @cached_property
    def reference_words(self) -> Words | None:
        """Text 0 is empty, and text k + 1 is that of reference k."""
        if not self.reads_references:
            return None
        texts = ["", *(reference.text for reference in self.references)]
        limit = self.schema.utterance_tokens
        return Words(in_memory(word_chunks(texts, self.tokenizer, limit, Names([]))))

    def chosen(self, example: Example, heads: Sequence[str], seed: Sequence[int]) -> Masked:
        """Let heads choose their targets. Each draws from a generator of its own."""
        requests = {}
        for name in heads:
            task, rng = self.tasks[name], np.random.default_rng([*seed, crc32(name.encode())])
            requests[name] = task.scope, task.choose(example, rng)
        return mask(example, requests, self.tokenizer.mask)

    def asked(self, example: Example, heads: Sequence[str]) -> Masked:
        requests = {name: (self.tasks[name].scope, self.tasks[name].ask(example)) for name in heads}
        return mask(example, requests, self.tokenizer.mask)

    @cached_property
    def scopes(self) -> dict[str, Scope]:
        """By head, what its targets count: tokens, utterances or dialogues."""
        return {name: task.scope for name, task in self.tasks.items()}

    def collate(self, masked: Sequence[Masked]) -> Batch:
        """Lay masked examples end to end, as tensors."""
        return collate(masked, self.scopes, self.reference_words)
