"""Masked examples as flat tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from maskestra.data.masking import Masked
from maskestra.data.ragged import Array, Ragged, offsets, ranges, sent
from maskestra.data.schema import ABSENT
from maskestra.data.targets import Choices
from maskestra.data.task import Scope
from maskestra.data.words import Words

UNKNOWN_TURN, SAME_SPEAKER, NEW_SPEAKER = TURNS = range(3)


@dataclass(frozen=True)
class _OnDevice:
    """A dataclass whose tensors move between devices together."""

    def to(self, device: torch.device | str, non_blocking: bool = True) -> Self:
        """A copy with every tensor on `device`. NumPy arrays stay on the host."""
        moved = {field.name: _moved(getattr(self, field.name), device) for field in fields(self)}
        return replace(self, **moved)


def _moved(value: Any, device: torch.device | str) -> Any:
    if isinstance(value, dict):
        return {name: _moved(item, device) for name, item in value.items()}
    if isinstance(value, Tensor):
        return sent(value, device)
    if isinstance(value, Ragged | _OnDevice):
        return value.to(device)
    return value


@dataclass(frozen=True)
class Cited(_OnDevice):
    """The distinct references that a batch cites."""

    tokens: Tensor  # (reference tokens,)
    texts: Ragged  # reference tokens, by reference
    rows: Tensor  # the reference tokens that each example cites, end to end
    by_example: Ragged  # those rows, by example


@dataclass(frozen=True)
class Inputs(_OnDevice):
    """All that an encoder sees."""

    tokens: Tensor  # (tokens,)
    forms: Tensor  # (distinct, 2): each (token, role) that occurs, once
    form_of: Tensor  # (tokens,) into `forms`
    utterances: Ragged  # tokens, by utterance
    roles: Tensor  # (utterances,)
    speakers: Tensor  # (utterances,)
    turns: Tensor  # (utterances,): whether the speaker is the previous utterance's
    examples: Ragged  # utterances, by example
    slots: Tensor  # (slots,): each window's utterances, end to end
    windows: Ragged  # slots, by window
    own_slot: Tensor  # (utterances,): the slot whose state stands for each utterance
    cited: Cited | None
    texts: Sequence[str] = ()  # (utterances,), if the encoder reads them

    @cached_property
    def example_tokens(self) -> Ragged:
        """Tokens, by example."""
        token_offsets = self.utterances.offsets[self.examples.offsets]
        return Ragged(np.diff(token_offsets), self.examples.device)


@dataclass(frozen=True)
class Targets(_OnDevice):
    """One head's targets in a batch."""

    index: Tensor  # (targets,) into the batch's tokens, utterances or examples, by scope
    value: Tensor  # (targets,) or (targets, k), as the task gave it
    gold: list[Any]
    example: Array  # (targets,), on the host
    filled: Array  # (targets,), on the host: how many entries of each value are not ABSENT
    choices: Choices | None = None  # on the host


@dataclass(frozen=True)
class Batch(_OnDevice):
    """What the encoder reads in one step, and what the heads must predict from it."""

    inputs: Inputs
    targets: dict[str, Targets]  # by head; a head without targets is left out


def collate(masked: Sequence[Masked], scopes: dict[str, Scope], references: Words | None) -> Batch:
    """Lay masked examples end to end as one batch, with the `references` that they cite."""
    tokens = np.concatenate([item.tokens for item in masked])
    lengths = np.concatenate([item.lengths for item in masked])
    roles = np.concatenate([item.roles for item in masked])
    speakers = np.concatenate([item.speakers for item in masked])
    examples = Ragged([item.example.size for item in masked])

    forms, form_of = distinct_forms(tokens, np.repeat(roles, lengths))
    slots, windows, own_slot = _windows(masked, examples)
    inputs = Inputs(
        tokens=torch.from_numpy(tokens),
        forms=torch.from_numpy(forms),
        form_of=torch.from_numpy(form_of),
        utterances=Ragged(lengths),
        roles=torch.from_numpy(roles),
        speakers=torch.from_numpy(speakers),
        turns=torch.from_numpy(_turns(speakers, examples)),
        examples=examples,
        slots=torch.from_numpy(slots),
        windows=windows,
        own_slot=torch.from_numpy(own_slot),
        cited=None if references is None else _cited(masked, references),
        texts=[text for item in masked for text in item.texts],
    )
    return Batch(inputs, targets_of(masked, scopes, inputs))


def targets_of(
    masked: Sequence[Masked], scopes: dict[str, Scope], inputs: Inputs
) -> dict[str, Targets]:
    """By head, the targets of the examples that `inputs` was made from."""
    example_starts = {
        "token": inputs.example_tokens.offsets,
        "utterance": inputs.examples.offsets,
        "dialogue": np.arange(len(masked)),
    }
    targets = {}
    for head, scope in scopes.items():
        if any(head in item.targets for item in masked):
            targets[head] = _head_targets(masked, head, example_starts[scope])
    return targets


def distinct_forms(tokens: Array, token_roles: Array) -> tuple[Array, Array]:
    """The distinct (token, role) pairs, and each token's index into them."""
    packed = tokens << 32 | token_roles  # numbers sort much faster than rows do
    distinct, form_of = np.unique(packed, return_inverse=True)
    forms = np.stack([distinct >> 32, distinct & 0xFFFFFFFF], axis=1)
    return forms, form_of


def _turns(speakers: Array, examples: Ragged) -> Array:
    """(utterances,): whether the speaker is the same as before, a new one, or unknown."""
    previous = np.roll(speakers, 1)
    previous[examples.offsets[:-1]] = ABSENT
    turns = np.where(speakers == previous, SAME_SPEAKER, NEW_SPEAKER)
    turns[(speakers == ABSENT) | (previous == ABSENT)] = UNKNOWN_TURN
    return turns


def _windows(masked: Sequence[Masked], examples: Ragged) -> tuple[Array, Ragged, Array]:
    """The `slots`, `windows` and `own_slot` of `Inputs`.

    Windows overlap, so an utterance can be in several. Its state is taken from the window whose
    core it is in. An example's outer margins belong to the cores of its first and last windows.
    """
    spans = []
    for item, base in zip(masked, examples.offsets.tolist(), strict=False):
        example = item.example
        for number, (left, right) in enumerate(pairwise(example.borders.tolist())):
            start = max(left - example.margin, 0)
            stop = min(right + example.margin, example.size)
            core_start = left if number > 0 else 0
            spans.append((base + start, base + stop, base + core_start))
    starts, stops, core_starts = np.array(spans).T

    windows = Ragged(stops - starts)
    slots = ranges(starts, windows.lengths)
    first_core_slots = windows.offsets[:-1] + core_starts - starts
    core_lengths = np.diff(core_starts, append=stops[-1])
    return slots, windows, ranges(first_core_slots, core_lengths)


def _cited(masked: Sequence[Masked], references: Words) -> Cited:
    """Every example also cites text 0, an empty one, so that attention always has a key."""
    citations = [np.append(item.example.cited, 0) for item in masked]
    distinct, text_of_citation = np.unique(np.concatenate(citations), return_inverse=True)
    tokens, lengths = references.select(distinct)
    texts = Ragged(lengths)

    rows, by_citation = texts.select(text_of_citation)
    first_citations = offsets([len(cited) for cited in citations])
    by_example = Ragged(np.diff(by_citation.offsets[first_citations]))
    return Cited(torch.from_numpy(tokens.astype(np.int64)), texts, rows, by_example)


def _head_targets(masked: Sequence[Masked], head: str, example_starts: Array) -> Targets:
    """Join one head's requests, so that their indices count from the start of the batch."""
    numbers = [number for number, item in enumerate(masked) if head in item.targets]
    requests = [masked[number].targets[head] for number in numbers]
    example = np.repeat(numbers, [len(request.index) for request in requests])
    index_in_example = np.concatenate([request.index for request in requests])
    index = index_in_example + example_starts[example]

    values = [request.value for request in requests]
    if values[0].ndim == 1:
        value = np.concatenate(values)
        filled = (value != ABSENT).astype(np.int64)
    else:
        value = _padded(values, len(index))
        filled = (value != ABSENT).sum(axis=1)

    gold = [truth for request in requests for truth in request.gold]
    parts = [request.choices for request in requests if request.choices is not None]
    choices = Choices.joined(parts) if parts else None
    return Targets(torch.from_numpy(index), torch.from_numpy(value), gold, example, filled, choices)


def _padded(blocks: Sequence[Array], rows: int) -> Array:
    """Stack blocks of different widths, and fill the narrower ones out with ABSENT."""
    width = max(block.shape[1] for block in blocks)
    padded = np.full((rows, width), ABSENT, blocks[0].dtype)
    row = 0
    for block in blocks:
        padded[row : row + len(block), : block.shape[1]] = block
        row += len(block)
    return padded
