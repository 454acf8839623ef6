"""Count whatever a model cuts or does not know in its input, and report it."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import Any

from maskestra.data.corpus import MOST_CITED, Corpus
from maskestra.data.ragged import Array
from maskestra.data.recipe import Recipe
from maskestra.data.schema import ABSENT, REFERENCES, Labels
from maskestra.data.task import Task
from maskestra.dialogue import labels_in
from maskestra.errors import listed

log = logging.getLogger(__name__)


Counted = list[tuple[Any, int]]  # a field's values, and how often each occurs


class Notes:
    """Adds up, over corpora, what a model cuts short or does not know, to warn of it once."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.utterances = 0
        self.with_known_role = 0
        self.cut_utterances = 0
        self.cut_targets = 0
        self.cut_dialogues = 0
        self.cut_citations = 0  # dialogues that cite more references than are read
        self.unknown: dict[str, Counter[str]] = {}  # labels, by what follows from their being new

    def add(self, corpus: Corpus, dialogues: Array) -> None:
        """Look at the chosen dialogues of a corpus."""
        metadata = corpus.metadata
        utterances = metadata.spread(dialogues)
        self.utterances += int(metadata.sizes[dialogues].sum())
        self.cut_utterances += int(utterances[corpus.words.cut].sum())
        self.cut_dialogues += corpus.too_long
        self._add_roles(metadata.roles.counted(utterances))
        if self.recipe.reads_references:
            self._add_references(metadata.counted(REFERENCES, dialogues))
        if corpus.labelled:
            self._add_targets(corpus, dialogues)

    def _add_roles(self, roles: Counted) -> None:
        known = self.recipe.schema.roles
        self.with_known_role += sum(count for role, count in roles if known.index(role) != ABSENT)
        self._add_unknown(roles, known, "roles that the model has not seen are read as no role")

    def _add_references(self, cited: Counted) -> None:
        for ids, count in cited:
            if len(labels_in(ids) or ()) > MOST_CITED:
                self.cut_citations += count
        known = self.recipe.reference_ids
        self._add_unknown(cited, known, "references without a text are not read")

    def _add_targets(self, corpus: Corpus, dialogues: Array) -> None:
        for head in corpus.heads:
            task = self.recipe.tasks[head]
            for field in task.fields:
                values = corpus.metadata.counted(field, dialogues)
                if field.closed:
                    effect = f'labels in "{field.name}" that training lacked count as misses'
                    self._add_unknown(values, self.recipe.schema[field], effect)
                else:
                    self._add_target_texts(values, task)

    def _add_target_texts(self, texts: Counted, task: Task) -> None:
        encodings = self.recipe.tokenizer.encode([str(text) for text, _ in texts])
        for (_, count), encoding in zip(texts, encodings, strict=True):
            if task.overlong(len(encoding)):
                self.cut_targets += count

    def _add_unknown(self, values: Counted, known: Labels, effect: str) -> None:
        for value, count in values:
            for label in labels_in(value) or []:
                if known.index(label) == ABSENT:
                    self.unknown.setdefault(effect, Counter())[str(label)] += count

    def report(self, source: str, roles_option: str | None = None) -> None:
        """Log a warning for each kind of loss, naming the `source` of the dialogues.

        Given the option that supplies roles, it also warns if none of the model's was found.
        """
        for warning in self._warnings(roles_option):
            log.warning(f"{source}: {warning}")

    def _warnings(self, roles_option: str | None) -> Iterator[str]:
        schema = self.recipe.schema
        if roles_option and schema.roles and self.utterances and not self.with_known_role:
            yield (
                f"this model relies on roles ({listed(schema.roles.names, 8)}), and no "
                f"utterance has one of them. Give each speaker's role with {roles_option} FILE."
            )
        if self.cut_utterances:
            limit = schema.utterance_tokens
            yield f"{self.cut_utterances:,} utterances are read to their first {limit} tokens."
        if self.cut_targets:
            yield f"{self.cut_targets:,} target texts are cut to most_tokens."
        if self.cut_citations:
            yield (
                f"only the first {MOST_CITED} reference texts are read for "
                f"{self.cut_citations:,} dialogues."
            )
        if self.cut_dialogues:
            yield (
                f"heads of whole dialogues read only the first {schema.most_windows} "
                f"windows of {self.cut_dialogues:,} dialogues."
            )
        for effect, labels in self.unknown.items():
            counts = listed(f"{label} ({count:,})" for label, count in labels.most_common())
            yield f"{effect}: {counts}."
