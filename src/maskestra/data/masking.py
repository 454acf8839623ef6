"""Merge the tasks' requests into what the encoder sees. Their order makes no difference."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from maskestra.data.example import Example
from maskestra.data.ragged import Array
from maskestra.data.schema import ABSENT
from maskestra.data.task import Request, Scope
from maskestra.data.words import Mark

NO_ROLE, HIDDEN_ROLE, FIRST_ROLE = range(3)  # the encoder's role indices


@dataclass(frozen=True)
class Masked:
    """An example as the encoder sees it, and the targets that are left."""

    example: Example
    tokens: Array  # (tokens,)
    lengths: Array  # (utterances,)
    roles: Array  # (utterances,)
    speakers: Array  # (utterances,), numbered as they first appear, or ABSENT
    targets: dict[str, Request]
    texts: list[str]  # (utterances,) or none. One that has anything hidden is empty.


def mask(
    example: Example, requests: Mapping[str, tuple[Scope, Request]], mask_token: int
) -> Masked:
    """Hide all that any head asks to have hidden, and drop the targets that this spoils."""
    tokens = example.tokens.astype(np.int64)
    roles = np.where(example.roles == ABSENT, NO_ROLE, example.roles + FIRST_ROLE)
    speakers = example.speakers.astype(np.int64)
    hidden_utterances = np.zeros(example.size, bool)
    hide_names = False
    for _, request in requests.values():
        tokens[request.hide_tokens] = mask_token
        roles[request.hide_roles] = HIDDEN_ROLE
        speakers[request.hide_roles] = ABSENT
        hidden_utterances[request.hide_utterances] = True
        hide_names |= request.hide_names

    collapsed, kept = _collapse(example, hidden_utterances, hide_names)
    tokens[collapsed] = mask_token
    new_position = np.concatenate([[0], np.cumsum(kept)])  # of each token, once others are gone

    targets = {}
    for head, (scope, request) in requests.items():
        index = request.index
        if scope == "token":
            usable = ~collapsed[index]
            index = new_position[index]
        elif scope == "utterance":
            hidden_by_others = hidden_utterances.copy()
            hidden_by_others[request.hide_utterances] = False
            usable = ~hidden_by_others[index]
        else:
            usable = np.ones(len(index), bool)
        if usable.any():
            targets[head] = _usable_targets(request, index, usable)

    lengths = np.diff(new_position[example.offsets])
    texts = _visible_texts(example, tokens == mask_token)
    return Masked(example, tokens[kept], lengths, roles, _renumbered(speakers), targets, texts)


def _visible_texts(example: Example, is_mask: Array) -> list[str]:
    texts = list(example.texts)
    if texts:
        hidden = is_mask & (example.tokens != example.tokenizer.mask)
        for utterance in np.unique(example.utterance_of[hidden]):
            texts[utterance] = ""
    return texts


def _collapse(example: Example, hidden_utterances: Array, hide_names: bool) -> tuple[Array, Array]:
    """Which tokens lie in a hidden name or utterance, and which tokens stay in the input.

    A hidden name or utterance keeps only its first token, as a mask, so its length is hidden too.
    """
    in_name = (example.marks & Mark.NAME.value) != 0
    starts_name = (example.marks & Mark.NAME_START.value) != 0
    collapsed = in_name & hide_names
    kept = ~collapsed | starts_name
    if hidden_utterances.any():
        in_hidden_utterance = hidden_utterances[example.utterance_of]
        first_tokens = example.offsets[:-1][hidden_utterances]
        collapsed |= in_hidden_utterance
        kept &= ~in_hidden_utterance
        kept[first_tokens] = True
    return collapsed, kept


def _usable_targets(request: Request, index: Array, usable: Array) -> Request:
    """A request's usable targets, at their positions `index` in the masked example."""
    value = request.value[usable] if len(request.value) else request.value
    gold = list(compress(request.gold, usable))
    choices = None if request.choices is None else request.choices[usable]
    return Request(index[usable], value, gold, choices=choices)


def _renumbered(speakers: Array) -> Array:
    """Number speakers anew, since the old numbers tell who spoke first in a hidden turn."""
    numbers = {ABSENT: ABSENT}
    renumbered = [numbers.setdefault(speaker, len(numbers) - 1) for speaker in speakers.tolist()]
    return np.array(renumbered, np.int64)
