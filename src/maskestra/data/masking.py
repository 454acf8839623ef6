"""Merge the tasks' requests into what the encoder sees. Their order makes no difference."""

from collections.abc import Mapping
from dataclasses import dataclass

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


def mask(
    example: Example, requests: Mapping[str, tuple[Scope, Request]], mask_token: int
) -> Masked:
    tokens = example.tokens.astype(np.int64)
    roles = np.where(example.roles == ABSENT, NO_ROLE, example.roles + FIRST_ROLE)
    speakers = example.speakers.astype(np.int64)
    silenced = np.zeros(example.size, bool)
    hide_names = False
    for _, request in requests.values():
        tokens[request.hide_tokens] = mask_token
        roles[request.hide_roles] = HIDDEN_ROLE
        speakers[request.hide_roles] = ABSENT
        silenced[request.hide_utterances] = True
        hide_names |= request.hide_names

    # A hidden name or utterance keeps only its first token, as a mask: its length is gone too.
    collapsed = (example.marks & Mark.NAME.value != 0) & hide_names
    kept = ~collapsed | (example.marks & Mark.NAME_START.value != 0)
    if silenced.any():
        in_silenced = silenced[example.utterance_of]
        collapsed |= in_silenced
        kept &= ~in_silenced
        kept[example.offsets[:-1][silenced]] = True
    tokens[collapsed] = mask_token
    before = np.concatenate([[0], np.cumsum(kept)])  # each token's place once others are gone

    targets = {}
    for name, (scope, request) in requests.items():
        index, usable = request.index, np.ones(len(request.index), bool)
        if scope == "token":
            index, usable = before[index], ~collapsed[index]
        elif scope == "utterance":
            others = silenced.copy()
            others[request.hide_utterances] = False
            usable = ~others[index]
        if usable.any():
            value = request.value[usable] if len(request.value) else request.value
            gold = [truth for truth, use in zip(request.gold, usable, strict=False) if use]
            choices = None if request.choices is None else request.choices[usable]
            targets[name] = Request(index[usable], value, gold, choices=choices)
    lengths = np.diff(before[example.offsets])
    return Masked(example, tokens[kept], lengths, roles, _renumbered(speakers), targets)


def _renumbered(speakers: Array) -> Array:
    """Number speakers anew, since the old numbers tell who spoke first in a hidden turn."""
    numbers = {ABSENT: ABSENT}
    return np.array([numbers.setdefault(s, len(numbers) - 1) for s in speakers.tolist()], np.int64)
