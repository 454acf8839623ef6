"""Run a network over whole dialogues. Prediction and evaluation both go through here."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from maskestra.data.batch import Targets, targets_of
from maskestra.data.corpus import Corpus
from maskestra.data.masking import Masked
from maskestra.data.mix import in_batches
from maskestra.data.schema import ABSENT, Schema
from maskestra.dialogue import Dialogue, Utterance
from maskestra.errors import InputError
from maskestra.heads import Loss
from maskestra.identity.turns import WithGaps
from maskestra.model.network import Network
from maskestra.scoring import Tally

BATCH_TOKENS = 8192


@dataclass(frozen=True)
class Assessment:
    """The heads whose loss is wanted too, and what is told each batch's loss and tally."""

    heads: Collection[str]
    add: Callable[[str, Loss, Tally], None]


def annotate(
    network: Network,
    dialogues: Sequence[Dialogue],
    probabilities: Collection[str] = (),
    assessment: Assessment | None = None,
    bf16: bool = False,
) -> Corpus:
    """Add the network's predictions to the dialogues, and return the corpus that it read.

    Args:
        network: It runs on whichever device it is on.
        dialogues: They are changed in place.
        probabilities: The heads that give every label's probability.
        assessment: For evaluation. No label reaches the encoder either way.
        bf16: Whether to compute in bf16.
    """
    recipe, schema = network.recipe, network.recipe.schema
    spaced = [WithGaps(dialogue, wanted=schema.reads_gaps) for dialogue in dialogues]
    assessed = assessment.heads if assessment else ()
    fields = [field for name in assessed for field in recipe.tasks[name].fields]
    readable = [_with_roles(one.dialogue, schema) for one in spaced]
    corpus = Corpus.of(readable, recipe, network.predicting, labelled=False, fields=fields)
    if not len(corpus):
        return corpus

    scores: dict[tuple[int, str], list[Tensor]] = defaultdict(list)  # by dialogue and head
    places: dict[tuple[int, str], list[int]] = defaultdict(list)
    for numbers in in_batches(corpus.tokens, BATCH_TOKENS):
        masked = [recipe.asked(corpus[number], network.predicting) for number in numbers]
        for name, (targets, own) in _scores(network, masked, assessment, bf16).items():
            examples, counts = np.unique(targets.example, return_counts=True)
            for number, part in zip(examples, own.split(counts.tolist()), strict=True):
                example, request = masked[number].example, masked[number].targets[name]
                scores[example.dialogue, name].append(part)
                places[example.dialogue, name] += (example.start + request.index).tolist()

    for (number, name), parts in scores.items():
        head, own, own_places = network.heads[name], torch.cat(parts), places[number, name]
        if recipe.scopes[name] == "dialogue" and len(own) > 1:
            own, own_places = head.join_parts(own), [0]
        head.annotate(spaced[number].dialogue, own_places, own, name in probabilities)
    for one in spaced:
        one.hand_back()
    return corpus


def _scores(
    network: Network, masked: Sequence[Masked], assessment: Assessment | None, bf16: bool
) -> dict[str, tuple[Targets, Tensor]]:
    """One encoder pass: by head, the places that were asked for and their scores."""
    recipe, device = network.recipe, network.device
    batch = recipe.collate(masked)
    gold: dict[str, Targets] = {}
    if assessment:
        chosen = [recipe.chosen(one.example, list(assessment.heads), (0,)) for one in masked]
        labelled = [replace(one, targets=x.targets) for one, x in zip(masked, chosen, strict=True)]
        gold = targets_of(labelled, recipe.scopes, batch.inputs)

    found = {}
    with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
        for name, head, encoded, asked in network.serve(batch.to(device)):
            scores = head.scores(encoded, asked)
            found[name] = asked, scores
            if assessment and name in gold:
                targets = gold[name].to(device)
                rows = torch.searchsorted(asked.index, targets.index)
                assessment.add(name, *head.assess(encoded, targets, scores[rows]))
            elif scores.is_floating_point() and scores.isnan().any():
                raise InputError("The model gives no numbers, so its weights are damaged.")
    return found


def _with_roles(dialogue: Dialogue, schema: Schema) -> Dialogue:
    """A model that took its roles from another field also knows them under `role`."""
    if schema.role_field == "role":
        return dialogue
    readable = copy(dialogue)
    readable["utterances"] = utterances = list(dialogue.utterances)
    for number, utterance in enumerate(utterances):
        if utterance.role is not None and schema.roles.index(utterance.role) != ABSENT:
            utterances[number] = Utterance(utterance | {schema.role_field: utterance.role})
    return readable
