"""One encoder and a dict of heads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import torch
from torch import nn

from maskestra.data.batch import Batch, Targets
from maskestra.data.recipe import Recipe
from maskestra.data.schema import Schema
from maskestra.data.tokenizer import Tokenizer
from maskestra.encoders import Encoded, Encoder
from maskestra.errors import InputError
from maskestra.formats.references import Reference
from maskestra.heads import Head, Loss
from maskestra.identity.record import Record

FORMAT = 2  # of model folders and checkpoints. Format 1 has no record, reading settings or digests


def check_format(description: Mapping[str, Any]) -> None:
    """Refuse what a later version has saved."""
    if description["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"it has format {description['format']}, and this version of Maskestra reads up to "
            f"format {FORMAT}. Upgrade Maskestra"
        )


class Network(nn.Module):
    """An encoder and its heads, as a plain torch module that knows nothing of training."""

    def __init__(
        self,
        encoder: Encoder,
        heads: Mapping[str, Head],
        schema: Schema,
        tokenizer: Tokenizer,
        references: Sequence[Reference] = (),
    ) -> None:
        """Build the encoder's and the heads' layers, with new weights."""
        super().__init__()
        self.encoder = encoder
        self.heads = dict(sorted(heads.items()))  # so that their order in a config does not count
        self.head = nn.ModuleDict(self.heads)
        for head in self.heads.values():
            wants_references = head.use_references is not False  # None means "if there are any"
            head.use_references = wants_references and len(references) > 0
        reads_references = any(head.use_references for head in self.heads.values())
        tasks = {name: head.task for name, head in self.heads.items()}
        hides_names = any(task.hides_names for task in tasks.values())
        if not reads_references and not hides_names:
            references = ()
        self.recipe = Recipe(
            schema, tokenizer, tasks, references, reads_references, encoder.reads_text
        )
        self.reading: dict[str, Any] = {}  # the settings that its training files were read with
        self.record: Record | None = None  # what it was trained on, if that is known

        encoder.build(schema, tokenizer)
        if reads_references:
            encoder.add_knowledge()
        for head in self.heads.values():
            head.build(encoder, schema)

    @property
    def predicting(self) -> list[str]:
        """The heads that annotate new dialogues."""
        return [name for name, head in self.heads.items() if head.predicts]

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return next(self.parameters()).device

    def forward(self, batch: Batch) -> dict[str, Loss]:
        """The loss of each head that has targets in the batch."""
        losses = {}
        for name, head, encoded, targets in self.serve(batch):
            losses[name] = head.loss(encoded, targets)
        return losses

    def serve(self, batch: Batch) -> Iterator[tuple[str, Head, Encoded, Targets]]:
        """One encoder pass. Yields each head that has targets, with the states it may see."""
        encoded = self.encoder(batch.inputs)
        inputs_alone = replace(batch.inputs, cited=None)
        without_references = replace(encoded, knowledge=None, inputs=inputs_alone)
        for name, targets in batch.targets.items():
            head = self.heads[name]
            visible = encoded if head.use_references else without_references
            yield name, head, visible, targets

    def describe(self) -> dict[str, Any]:
        """Plain values that, with the tokenizer and references, are enough to build it again."""
        return {
            "format": FORMAT,
            "encoder": self.encoder.describe(),
            "heads": {name: head.describe() for name, head in self.heads.items()},
            "special_tokens": self.recipe.tokenizer.special,
            "references": len(self.recipe.references),
            "schema": msgspec.to_builtins(self.recipe.schema),
            "reading": self.reading,
        }

    @classmethod
    def from_description(
        cls, description: dict[str, Any], tokenizer: str, references: Iterable[Reference]
    ) -> Network:
        """The reverse of `describe`. The weights are new."""
        check_format(description)
        references = list(references)
        expected = description.get("references", len(references))
        if len(references) != expected:
            raise InputError(f"it has {len(references)} of {expected} reference texts")
        network = cls(
            Encoder.from_description(description["encoder"]),
            {name: Head.from_description(head) for name, head in description["heads"].items()},
            msgspec.convert(description["schema"], Schema),
            Tokenizer(tokenizer, description["special_tokens"]),
            references,
        )
        network.reading = dict(description.get("reading", {}))
        return network
