"""A tokenised corpus, cut into examples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maskestra.data.example import Example
from maskestra.data.metadata import Metadata, metadata_chunks
from maskestra.data.names import Names
from maskestra.data.ragged import Array, any_within
from maskestra.data.recipe import Recipe
from maskestra.data.schema import ABSENT, REFERENCES, Field
from maskestra.data.store import in_memory
from maskestra.data.windows import border, cut
from maskestra.data.words import Words, word_chunks
from maskestra.dialogue import Dialogue, Label, labels_in

MOST_CITED = 64  # reference texts that are read for one dialogue
SHARED_TOKENS = 32_768  # reference texts of no more than this fit any batch


@dataclass(frozen=True)
class Selection:
    """Some of a corpus's dialogues, and the heads that are on for them."""

    metadata: Metadata
    dialogues: Array  # (dialogues,) of bool
    heads: tuple[str, ...]


class Corpus:
    def __init__(self, selection: Selection, words: Words, recipe: Recipe, labelled: bool) -> None:
        """With `labelled`, only the examples that can give some head a target are kept."""
        self.metadata = metadata = selection.metadata
        self.heads, self.words, self.recipe = selection.heads, words, recipe
        self.labelled, margin = labelled, recipe.margin

        wanted, whole = (
            np.zeros(metadata.offsets[-1], bool),
            np.zeros(len(metadata.sizes), bool),
        )
        for task in (recipe.tasks[name] for name in self.heads):
            candidates = task.candidates(metadata) if labelled else np.ones_like(wanted)
            if task.scope == "dialogue":
                whole |= metadata.any(candidates)
            else:
                wanted |= candidates

        together = np.where(whole, recipe.schema.most_windows, 1)
        rows = cut(metadata.sizes * selection.dialogues, recipe.schema.window, margin, together)
        dialogue, first, count, windows = rows.T
        size, base = metadata.sizes[dialogue], metadata.offsets[dialogue]
        start, stop = (border(index, windows, size, margin) for index in (first, first + count))
        opening = whole[dialogue] & (first == 0)
        useful = opening | any_within(wanted, base + start, base + stop)
        spans = np.stack([np.maximum(start - margin, 0), np.minimum(stop + margin, size)], axis=1)
        self._rows = np.concatenate([rows, spans], axis=1)[useful]
        self.tokens = np.diff(words.offsets[spans + base[:, None]])[useful, 0]  # (examples,)
        self.tokens += self._cited_tokens()[dialogue[useful]]
        self.too_long = int((opening & (windows > count)).sum())

        # One more entry, so that the code ABSENT stays ABSENT.
        self._roles = np.array([*map(recipe.schema.roles.index, metadata.roles.values), ABSENT])

    def _cited_tokens(self) -> Array:
        """(dialogues,): what its references add to a batch. A few are shared, and add nothing."""
        texts = self.recipe.reference_words
        if texts is None or len(texts.tokens) <= SHARED_TOKENS:
            return np.zeros(len(self.metadata.sizes), np.int64)
        column, lengths = self.metadata.columns[REFERENCES], np.diff(texts.offsets)
        sums = [lengths[self._cited(labels_in(ids))].sum() for ids in column.values]
        return np.array([*sums, 0])[column.codes]

    def _cited(self, ids: list[Label] | None) -> Array:
        known = dict.fromkeys(self.recipe.reference_ids.index(id) + 1 for id in ids or ())
        return np.array(sorted([text for text in known if text][:MOST_CITED]), int)

    @classmethod
    def of(
        cls, dialogues: Sequence[Dialogue], recipe: Recipe, heads: Sequence[str], labelled: bool
    ) -> Corpus:
        """A corpus in memory. Unless it is `labelled`, no label is read."""
        schema = recipe.schema
        fields: list[Field] = [f for name in heads for f in recipe.tasks[name].fields if labelled]
        fields += [REFERENCES] * recipe.reads_references
        metadata = Metadata(in_memory(metadata_chunks(dialogues, schema.role_field, fields, None)))
        texts = (utterance.text for dialogue in dialogues for utterance in dialogue.utterances)
        chunks = word_chunks(texts, recipe.tokenizer, schema.utterance_tokens, Names(recipe.names))
        selection = Selection(metadata, np.ones(len(dialogues), bool), tuple(heads))
        return cls(selection, Words(in_memory(chunks)), recipe, labelled)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, number: int) -> Example:
        metadata, words, recipe = self.metadata, self.words, self.recipe
        dialogue, first, count, windows, start, stop = self._rows[number].tolist()
        base = metadata.offsets[dialogue]
        utterances = slice(base + start, base + stop)
        bounds = words.offsets[base + start : base + stop + 1]
        tokens = slice(bounds[0], bounds[-1])
        indices = np.arange(first, first + count + 1)
        items = {
            "utterance": utterances,
            "link": utterances,
            "dialogue": slice(dialogue, dialogue + 1),
        }
        labels: dict[Field, list[Any]] = {
            field: column[items[field.level]] for field, column in metadata.columns.items()
        }
        return Example(
            schema=recipe.schema,
            tokenizer=recipe.tokenizer,
            dialogue=dialogue,
            start=start,
            tokens=words.tokens[tokens],
            marks=words.marks[tokens],
            offsets=bounds - bounds[0],
            roles=self._roles[metadata.roles.codes[utterances]],
            speakers=metadata.speakers[utterances],
            borders=border(indices, windows, metadata.sizes[dialogue], recipe.margin) - start,
            margin=recipe.margin,
            cited=self._cited(labels[REFERENCES][0] if recipe.reads_references else None),
            labels=labels,
        )
