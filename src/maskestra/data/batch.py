"""Masked examples as flat tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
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
class _Movable:
    def to(self, device: torch.device | str, non_blocking: bool = True) -> Self:
        def move(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: move(item) for name, item in value.items()}
            if isinstance(value, Tensor):
                return sent(value, device)
            return value.to(device) if isinstance(value, Ragged | _Movable) else value

        return replace(self, **{f.name: move(getattr(self, f.name)) for f in fields(self)})


@dataclass(frozen=True)
class Cited(_Movable):
    """The distinct references that a batch cites."""

    tokens: Tensor  # (reference tokens,)
    texts: Ragged  # reference tokens, by reference
    rows: Tensor  # the reference tokens that each example cites, end to end
    by_example: Ragged  # those rows, by example


@dataclass(frozen=True)
class Inputs(_Movable):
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

    @cached_property
    def example_tokens(self) -> Ragged:
        """Tokens, by example."""
        return Ragged(np.diff(self.utterances.offsets[self.examples.offsets]), self.examples.device)


@dataclass(frozen=True)
class Targets(_Movable):
    """One head's targets in a batch."""

    index: Tensor  # (targets,) into the batch's tokens, utterances or examples, by scope
    value: Tensor  # (targets,) or (targets, k), as the task gave it
    gold: list[Any]
    example: Array  # (targets,), on the host
    filled: Array  # (targets,), on the host: how many entries of each value are not ABSENT
    choices: Choices | None = None  # on the host


@dataclass(frozen=True)
class Batch(_Movable):
    inputs: Inputs
    targets: dict[str, Targets]  # by head; a head without targets is left out


def collate(masked: Sequence[Masked], scopes: dict[str, Scope], references: Words | None) -> Batch:
    def joined(part: Callable[[Masked], Array]) -> Array:
        return np.concatenate([part(one) for one in masked])

    tokens, lengths = joined(lambda m: m.tokens), joined(lambda m: m.lengths)
    roles, speakers = joined(lambda m: m.roles), joined(lambda m: m.speakers)
    examples = Ragged([one.example.size for one in masked])
    forms, form_of = np.unique(tokens << 32 | np.repeat(roles, lengths), return_inverse=True)

    previous = np.roll(speakers, 1)
    previous[examples.offsets[:-1]] = ABSENT
    turns = np.where(speakers == previous, SAME_SPEAKER, NEW_SPEAKER)
    turns[(speakers == ABSENT) | (previous == ABSENT)] = UNKNOWN_TURN

    slots, windows, home = _windows(masked, examples)
    inputs = Inputs(
        tokens=torch.from_numpy(tokens),
        forms=torch.from_numpy(np.stack([forms >> 32, forms & 0xFFFFFFFF], axis=1)),
        form_of=torch.from_numpy(form_of),
        utterances=Ragged(lengths),
        roles=torch.from_numpy(roles),
        speakers=torch.from_numpy(speakers),
        turns=torch.from_numpy(turns),
        examples=examples,
        slots=torch.from_numpy(slots),
        windows=windows,
        own_slot=torch.from_numpy(home),
        cited=None if references is None else _cited(masked, references),
    )
    return Batch(inputs, targets_of(masked, scopes, inputs))


def targets_of(
    masked: Sequence[Masked], scopes: dict[str, Scope], inputs: Inputs
) -> dict[str, Targets]:
    """By head, the targets of the examples that `inputs` was made from."""
    starts = {
        "token": inputs.example_tokens.offsets,
        "utterance": inputs.examples.offsets,
        "dialogue": np.arange(len(masked)),
    }
    present = [name for name in scopes if any(name in one.targets for one in masked)]
    return {name: _targets(masked, name, starts[scopes[name]]) for name in present}


def _windows(masked: Sequence[Masked], examples: Ragged) -> tuple[Array, Ragged, Array]:
    spans = []  # each window's first and last utterance, and the first that is at home in it
    for one, base in zip(masked, examples.offsets.tolist(), strict=False):
        example, borders = one.example, one.example.borders.tolist()
        for k in range(len(borders) - 1):
            start = max(borders[k] - example.margin, 0)
            stop = min(borders[k + 1] + example.margin, example.size)
            spans.append((base + start, base + stop, base + (borders[k] if k else 0)))
    starts, stops, homes = np.array(spans).T
    windows = Ragged(stops - starts)
    home = ranges(windows.offsets[:-1] + homes - starts, np.diff(homes, append=stops[-1]))
    return ranges(starts, windows.lengths), windows, home


def _cited(masked: Sequence[Masked], references: Words) -> Cited:
    """Every example also cites text 0, an empty one, so that attention always has a key."""
    wanted = [np.append(one.example.cited, 0) for one in masked]
    distinct, which = np.unique(np.concatenate(wanted), return_inverse=True)
    tokens, lengths = references.select(distinct)
    texts = Ragged(lengths)
    rows, chosen = texts.select(which)
    by_example = np.diff(chosen.offsets[offsets([len(cited) for cited in wanted])])
    return Cited(torch.from_numpy(tokens.astype(np.int64)), texts, rows, Ragged(by_example))


def _targets(masked: Sequence[Masked], name: str, starts: Array) -> Targets:
    found = {number: one.targets[name] for number, one in enumerate(masked) if name in one.targets}
    example = np.repeat(list(found), [len(request.index) for request in found.values()])
    index = np.concatenate([request.index for request in found.values()]) + starts[example]
    values = [request.value for request in found.values()]
    if values[0].ndim == 1:
        value = np.concatenate(values)
        filled = (value != ABSENT).astype(np.int64)
    else:
        value = np.full((len(index), max(v.shape[1] for v in values)), ABSENT, values[0].dtype)
        for part, row in zip(values, offsets([len(v) for v in values]), strict=False):
            value[row : row + len(part), : part.shape[1]] = part
        filled = (value != ABSENT).sum(axis=1)
    gold = [truth for request in found.values() for truth in request.gold]
    parts = [request.choices for request in found.values() if request.choices is not None]
    choices = Choices.joined(parts) if parts else None
    return Targets(torch.from_numpy(index), torch.from_numpy(value), gold, example, filled, choices)
