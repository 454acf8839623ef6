"""The labelled items of one head, with their features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import torch

from maskestra.data.batch import Inputs
from maskestra.data.corpus import Corpus, Selection
from maskestra.data.mix import in_batches
from maskestra.data.ragged import Array
from maskestra.data.targets import Choices
from maskestra.heads.solving import SolvingHead
from maskestra.layers.features.blocks import Features, joined, rows_of
from maskestra.model.inference import BATCH_TOKENS
from maskestra.model.network import Network
from maskestra.training.splits.subset import Subset

SAMPLE_TOKENS = 60_000  # of the training text, for an encoder's statistics


@dataclass(frozen=True)
class Items:
    """One head's known targets, in the order of the training data."""

    features: Features
    choices: Choices
    subset: Array  # (items,): the number of its training subset
    dialogue: Array  # (items,): its dialogue's number there
    place: Array  # (items,): its utterance's number, counting gaps, if it is an utterance


@torch.no_grad()
def items_of(network: Network, name: str, corpora: Sequence[Corpus], step: int = 1) -> Items | None:
    """Read the examples that have a label of this head: all, or one in every `step`."""
    head, recipe = network.heads[name], network.recipe
    assert isinstance(head, SolvingHead)
    features, choices, origins = [], [], []
    for subset, corpus in enumerate(corpora):
        for numbers in _batches(corpus, step) if name in corpus.heads else ():
            masked = [recipe.chosen(corpus[number], [name], (0,)) for number in numbers]
            masked = [one for one in masked if one.targets]
            if not masked:
                continue
            batch = recipe.collate(masked).to(network.device)
            targets = batch.targets[name]
            assert targets.choices is not None
            known = np.flatnonzero(targets.choices.known)
            own = head.features(network.encoder(batch.inputs), targets)
            features.append({key: rows_of(block, known) for key, block in own.items()})
            choices.append(targets.choices[known])

            places = [
                (subset, one.example.dialogue, one.example.start + index)
                for one in masked
                for index in one.targets[name].index.tolist()
            ]
            origins.append(np.array(places)[known])

    if not origins:
        return None
    subsets, dialogues, utterances = np.concatenate(origins).T
    blocks = {key: joined([own[key] for own in features]) for key in features[0]}
    return Items(blocks, Choices.joined(choices), subsets, dialogues, utterances)


def sample_of(network: Network, subsets: Sequence[Subset]) -> Iterator[Inputs]:
    """Batches of the training text, labelled or not: all of it, or an even spread of much."""
    recipe = network.recipe
    corpora = []
    for subset in subsets:
        selection = Selection(subset.metadata, subset.dialogues, tuple(recipe.tasks))
        corpora.append(Corpus(selection, subset.files.words(recipe), recipe, labelled=False))
    step = ceil(sum(corpus.tokens.sum() for corpus in corpora) / SAMPLE_TOKENS)
    for corpus in corpora:
        for numbers in _batches(corpus, step):
            masked = [recipe.chosen(corpus[number], [], ()) for number in numbers]
            yield recipe.collate(masked).inputs.to(network.device)


def _batches(corpus: Corpus, step: int) -> list[Array]:
    """The numbers of one example in every `step`, a batch at a time."""
    chosen = np.arange(0, len(corpus), step)
    return [chosen[batch] for batch in in_batches(corpus.tokens[chosen], BATCH_TOKENS)]
