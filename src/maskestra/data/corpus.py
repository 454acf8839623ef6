"""A tokenised corpus, cut into examples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maskestra.data.example import Example
from maskestra.data.metadata import Metadata, metadata_chunks
from maskestra.data.ragged import Array, any_within
from maskestra.data.recipe import Recipe
from maskestra.data.schema import ABSENT, REFERENCES, Field
from maskestra.data.store import in_memory
from maskestra.data.windows import border, count_windows, cut
from maskestra.data.words import Words
from maskestra.dialogue import Dialogue, Label, labels_in

MOST_CITED = 64  # reference texts that are read for one dialogue
SHARED_TOKENS = 32_768  # reference texts of no more than this fit any batch
PART_TOKENS = 32_768  # a head of whole dialogues reads a longer one in parts of about this size


@dataclass(frozen=True)
class Selection:
    """Some of a corpus's dialogues, and the heads that are on for them."""

    metadata: Metadata
    dialogues: Array  # (dialogues,) of bool
    heads: tuple[str, ...]


class Corpus:
    """The examples of some dialogues. An example is one window, or several that are read together.

    Args:
        selection: The dialogues and the heads.
        words: The tokens of all the corpus's utterances.
        recipe: How the model wants them cut.
        labelled: Whether to keep only the examples that can give some head a target.
    """

    def __init__(self, selection: Selection, words: Words, recipe: Recipe, labelled: bool) -> None:
        metadata, schema, margin = selection.metadata, recipe.schema, recipe.margin
        self.metadata, self.heads = metadata, selection.heads
        self.words, self.recipe, self.labelled = words, recipe, labelled

        wanted, read_whole = self._wanted()
        windows = count_windows(metadata.sizes * selection.dialogues, schema.window, margin)
        together = np.where(read_whole, self._windows_together(windows), 1)
        rows = cut(windows, together)

        dialogue, first, count, all_windows = rows.T
        size, base = metadata.sizes[dialogue], metadata.offsets[dialogue]
        start = border(first, all_windows, size, margin)
        stop = border(first + count, all_windows, size, margin)
        for_dialogue = read_whole[dialogue] & self._stands_for_dialogue(first)
        useful = for_dialogue | any_within(wanted, base + start, base + stop)
        spans = np.stack([np.maximum(start - margin, 0), np.minimum(stop + margin, size)], axis=1)
        self._rows = np.concatenate([rows, spans], axis=1)[useful]

        self.tokens = np.diff(words.offsets[spans + base[:, None]])[useful, 0]  # (examples,)
        self.tokens += self._cited_tokens()[dialogue[useful]]
        cut_short = read_whole & (windows > together) & (schema.most_windows is not None)
        self.too_long = int(cut_short.sum())  # dialogues whose end a head does not read

        # One more entry, so that the code ABSENT stays ABSENT.
        self._roles = np.array([*map(schema.roles.index, metadata.roles.values), ABSENT])

    @classmethod
    def of(
        cls,
        dialogues: Sequence[Dialogue],
        recipe: Recipe,
        heads: Sequence[str],
        labelled: bool,
        fields: Sequence[Field] = (),
    ) -> Corpus:
        """A corpus in memory. Unless it is `labelled`, no labels are read but those in `fields`."""
        schema, fields = recipe.schema, list(fields)
        if labelled:
            fields += [field for name in heads for field in recipe.tasks[name].fields]
        if recipe.reads_references:
            fields.append(REFERENCES)
        metadata = Metadata(in_memory(metadata_chunks(dialogues, schema.role_field, fields, None)))
        texts = (utterance.text for dialogue in dialogues for utterance in dialogue.utterances)
        selection = Selection(metadata, np.ones(len(dialogues), bool), tuple(heads))
        return cls(selection, Words(in_memory(recipe.word_chunks(texts))), recipe, labelled)

    def _wanted(self) -> tuple[Array, Array]:
        """The utterances that some head wants, and the dialogues that some head wants whole."""
        metadata = self.metadata
        utterances = np.zeros(metadata.offsets[-1], bool)
        dialogues = np.zeros(len(metadata.sizes), bool)
        for task in (self.recipe.tasks[name] for name in self.heads):
            candidates = task.candidates(metadata) if self.labelled else np.ones_like(utterances)
            if task.scope == "dialogue":
                dialogues |= metadata.any(candidates)
            else:
                utterances |= candidates
        return utterances, dialogues

    def _windows_together(self, windows: Array) -> Array | int:
        """(dialogues,): how many windows a head of whole dialogues reads at once."""
        if self.recipe.schema.most_windows is not None:
            return self.recipe.schema.most_windows
        tokens = np.diff(self.words.offsets[self.metadata.offsets])
        parts = np.maximum(np.ceil(tokens / PART_TOKENS), 1)
        return np.maximum(np.ceil(windows / parts), 1).astype(np.int64)

    def _stands_for_dialogue(self, first_window: Any) -> Any:
        """Whether an example takes its dialogue's targets. With `most_windows`, only one does."""
        return (first_window == 0) | (self.recipe.schema.most_windows is None)

    def _cited_tokens(self) -> Array:
        """(dialogues,): what its references add to a batch. A few are shared, and add nothing."""
        texts = self.recipe.reference_words
        if texts is None or len(texts.tokens) <= SHARED_TOKENS:
            return np.zeros(len(self.metadata.sizes), np.int64)
        column, lengths = self.metadata.columns[REFERENCES], np.diff(texts.offsets)
        sums = [lengths[self._cited(labels_in(ids))].sum() for ids in column.values]
        return np.array([*sums, 0])[column.codes]

    def _cited(self, ids: list[Label] | None) -> Array:
        """The numbers of the reference texts that are read for these ids."""
        known = dict.fromkeys(self.recipe.reference_ids.index(id) + 1 for id in ids or ())
        return np.array(sorted([text for text in known if text][:MOST_CITED]), int)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, number: int) -> Example:
        metadata, words, recipe = self.metadata, self.words, self.recipe
        dialogue, first, count, windows, start, stop = self._rows[number].tolist()
        base = metadata.offsets[dialogue]
        utterances = slice(base + start, base + stop)
        bounds = words.offsets[base + start : base + stop + 1]
        tokens = slice(bounds[0], bounds[-1])
        own_windows = np.arange(first, first + count + 1)
        labels: dict[Field, list[Any]] = {
            field: column[
                slice(dialogue, dialogue + 1) if field.level == "dialogue" else utterances
            ]
            for field, column in metadata.columns.items()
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
            borders=border(own_windows, windows, metadata.sizes[dialogue], recipe.margin) - start,
            margin=recipe.margin,
            cited=self._cited(labels[REFERENCES][0] if recipe.reads_references else None),
            labels=labels,
            stands_for_dialogue=self._stands_for_dialogue(first),
            texts=words.texts(utterances.start, utterances.stop),
        )
