"""Count whatever a model cuts or does not know in its input, and report it."""

import logging
from collections import Counter

from maskestra.data.corpus import MOST_CITED, Corpus
from maskestra.data.ragged import Array
from maskestra.data.recipe import Recipe
from maskestra.data.schema import ABSENT, REFERENCES
from maskestra.dialogue import labels_in
from maskestra.errors import listed

log = logging.getLogger(__name__)


class Notes:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.cut = self.too_long = self.cut_targets = self.cite_many = 0
        self.utterances = self.known_roles = 0
        self.unknown: dict[str, Counter[str]] = {}  # by what follows from it

    def add(self, corpus: Corpus, dialogues: Array) -> None:
        """Look at the chosen dialogues of a corpus."""
        metadata, schema = corpus.metadata, self.recipe.schema
        self.cut += int(metadata.spread(dialogues)[corpus.words.cut].sum())
        self.too_long += corpus.too_long
        roles = metadata.roles.counted(metadata.spread(dialogues))
        self.utterances += int(metadata.sizes[dialogues].sum())
        self.known_roles += sum(n for role, n in roles if schema.roles.index(role) != ABSENT)
        checks = [("roles that the model has not seen are read as no role", schema.roles, roles)]
        if self.recipe.reads_references:
            cited = metadata.counted(REFERENCES, dialogues)
            self.cite_many += sum(n for ids, n in cited if len(labels_in(ids) or ()) > MOST_CITED)
            checks.append(
                ("references without a text are not read", self.recipe.reference_ids, cited)
            )
        for task in (self.recipe.tasks[name] for name in corpus.heads if corpus.labelled):
            for field in task.fields:
                counted = metadata.counted(field, dialogues)
                if field.closed:
                    effect = f'labels in "{field.name}" that training lacked count as misses'
                    checks.append((effect, schema[field], counted))
                else:
                    encodings = self.recipe.tokenizer.encode([str(text) for text, _ in counted])
                    cut = (task.overlong(len(encoding)) for encoding in encodings)
                    self.cut_targets += sum(
                        n for (_, n), over in zip(counted, cut, strict=True) if over
                    )
        for effect, known, counted in checks:
            for value, count in counted:
                for label in labels_in(value) or []:
                    if known.index(label) == ABSENT:
                        self.unknown.setdefault(effect, Counter())[str(label)] += count

    def report(self, source: str, roles_option: str | None = None) -> None:
        """With `roles_option`, it also says if none of the model's roles was found."""
        schema = self.recipe.schema
        if roles_option and schema.roles and self.utterances and not self.known_roles:
            log.warning(
                f"{source}: this model relies on roles ({listed(schema.roles.names, 8)}), and no "
                f"utterance has one of them. Give each speaker's role with {roles_option} FILE."
            )
        if self.cut:
            limit = schema.utterance_tokens
            log.warning(
                f"{source}: {self.cut:,} utterances are read to their first {limit} tokens."
            )
        if self.cut_targets:
            log.warning(f"{source}: {self.cut_targets:,} target texts are cut to most_tokens.")
        if self.cite_many:
            log.warning(
                f"{source}: only the first {MOST_CITED} reference texts are read for "
                f"{self.cite_many:,} dialogues."
            )
        if self.too_long:
            log.warning(
                f"{source}: heads of whole dialogues read only the first {schema.most_windows} "
                f"windows of {self.too_long:,} dialogues."
            )
        for effect, labels in self.unknown.items():
            counts = listed(f"{label} ({count:,})" for label, count in labels.most_common())
            log.warning(f"{source}: {effect}: {counts}.")
