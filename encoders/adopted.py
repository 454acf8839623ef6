"""A trained encoder, frozen, as a source of features for another."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from maskestra.data.batch import Inputs, distinct_forms
from maskestra.data.masking import FIRST_ROLE, NO_ROLE
from maskestra.data.names import Names
from maskestra.data.ragged import Ragged
from maskestra.data.schema import Schema
from maskestra.data.store import in_memory
from maskestra.data.tokenizer import Tokenizer
from maskestra.data.words import Words, word_chunks
from maskestra.encoders.base import Encoder


class Adopted(nn.Module):
    """Reads a batch again with its own tokenizer. The batch's roles must begin with its own."""

    def __init__(self, encoder: Encoder, schema: Schema) -> None:
        super().__init__()
        if hasattr(encoder, "knowledge"):
            del encoder.knowledge  # it is given no references
        encoder.fitted.pop("decoder", None)  # nor does it write
        self.encoder = encoder.requires_grad_(False).eval()
        self.schema = replace(schema, labels={}, uncoded_roles={})
        self.widths = {"pretrained_own": encoder.own_width, "pretrained_in_context": encoder.width}

    def train(self, mode: bool = True) -> Adopted:
        """It never drops anything out."""
        return super().train(False)

    def describe(self) -> dict[str, Any]:
        """Plain values from which `from_description` makes it again, without its weights."""
        tokenizer = self.encoder.tokenizer
        return {
            "encoder": self.encoder.describe(),
            "schema": msgspec.to_builtins(self.schema),
            "tokenizer": tokenizer.json,
            "special_tokens": tokenizer.special,
        }

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Adopted:
        """The reverse of `describe`."""
        encoder = Encoder.from_description(description["encoder"])
        schema = msgspec.convert(description["schema"], Schema)
        encoder.build(schema, Tokenizer(description["tokenizer"], description["special_tokens"]))
        return cls(encoder, schema)

    @torch.no_grad()
    def forward(self, inputs: Inputs) -> dict[str, Tensor]:
        """Each utterance's own states and its state in context, in fp32."""
        encoded = self.encoder.read(self._in_own_tokens(inputs))
        own = torch.cat([view.float() for view in encoded.own_views], 1)
        return {"pretrained_own": own, "pretrained_in_context": encoded.in_context.float()}

    def _in_own_tokens(self, inputs: Inputs) -> Inputs:
        tokenizer, limit = self.encoder.tokenizer, self.schema.utterance_tokens
        words = Words(in_memory(word_chunks(inputs.texts, tokenizer, limit, Names([]))))
        tokens = words.tokens.astype(np.int64)
        utterances = Ragged(np.diff(words.offsets), inputs.utterances.device)

        roles = inputs.roles.cpu().numpy()
        roles = np.where(roles < FIRST_ROLE + len(self.schema.roles), roles, NO_ROLE)
        forms, form_of = distinct_forms(tokens, np.repeat(roles, utterances.lengths))
        arrays = {"tokens": tokens, "forms": forms, "form_of": form_of, "roles": roles}
        tensors: dict[str, Any] = {name: utterances.tensor(x) for name, x in arrays.items()}
        return replace(inputs, **tensors, utterances=utterances, cited=None)
