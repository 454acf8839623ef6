"""Start a network from a saved one."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from maskestra.encoders import Encoder
from maskestra.errors import InputError, listed
from maskestra.layers.linear import NamedRows
from maskestra.model.network import Network


def inherited_encoder(saved: Encoder, kind: type[Encoder], given: Mapping[str, Any]) -> Encoder:
    """The saved encoder, unbuilt, with the settings that the user gave.

    Args:
        saved: The encoder of the model to start from.
        kind: The class that the config has.
        given: The settings that the user named, whatever their values.
    """
    if kind is not type(saved):
        raise InputError(
            f"model.encoder is {kind.__name__}, but model.init_from holds a "
            f"{type(saved).__name__}. Leave model.encoder out."
        )
    for name in saved.tokenizer_settings:
        if name in given and given[name] != getattr(saved, name):
            raise InputError(
                f"model.init_from brings its own {name}. Leave model.encoder.{name} out."
            )
    settings = saved.settings() | dict(given)
    return Encoder.from_description(saved.describe() | {"settings": settings})


def transfer(source: Network, target: Network) -> str:
    """Copy the encoder and the heads that fit, and say what was loaded and what is new."""
    loaded, new = ["tokenizer", f"encoder {type(source.encoder).__name__}"], []
    if target.recipe.reads_references and not source.recipe.reads_references:
        new.append("knowledge layer")
    if not _copy(source.encoder, target.encoder, optional="knowledge"):
        raise InputError(
            "The sizes in model.encoder differ from those of the encoder in model.init_from. "
            "Leave them out."
        )
    for name, head in target.heads.items():
        saved = source.heads.get(name)
        alike = type(saved) is type(head) and saved.task.fields == head.task.fields
        if saved is not None and alike and _copy(saved, head):
            loaded.append(f"head {name}")
            continue
        lender, layer = head.borrows(source.heads) or (None, "")
        if lender and _copy(source.heads[lender].get_submodule(layer), head.get_submodule(layer)):
            loaded.append(f"the {layer} of head {name} (from {lender})")
            new.append(f"the rest of head {name}")
        else:
            new.append(f"head {name}")
    roles = target.recipe.schema.roles.names[len(source.recipe.schema.roles) :]
    if roles:
        new.append(f"roles ({listed(roles)})")
    return f"Loaded: {', '.join(loaded)}. New: {', '.join(new) or 'none'}."


@torch.no_grad()
def _copy(source: nn.Module, target: nn.Module, optional: str | None = None) -> bool:
    """Copy everything or, if something does not fit, nothing. Named rows are matched by name."""
    modules, saved, copies = dict(source.named_modules()), source.state_dict(), []
    for name, tensor in target.state_dict().items():
        path = name.rpartition(".")[0]
        if name not in saved and name.partition(".")[0] == optional:
            continue
        if name not in saved:
            return False
        old, new, values = modules[path], target.get_submodule(path), saved[name]
        if isinstance(old, NamedRows) and isinstance(new, NamedRows):
            known = {row: index for index, row in enumerate(old.rows)}
            here = torch.tensor([index for index, row in enumerate(new.rows) if row in known])
            there = torch.tensor([known[row] for row in new.rows if row in known])
            if not len(here) or (not new.square and values.shape[1:] != tensor.shape[1:]):
                return False
            places = [(rows[:, None], rows) if new.square else rows for rows in (here, there)]
            values = tensor.clone()
            values[places[0]] = saved[name][places[1]]
        if values.shape != tensor.shape:
            return False
        copies.append((tensor, values))
    if optional is not None and _left_over(saved, target, optional):
        return False
    for tensor, values in copies:
        tensor.copy_(values)
    return True


def _left_over(saved: Mapping[str, Any], target: nn.Module, optional: str) -> bool:
    """Whether the target lacks some of the saved weights, as one with fewer layers does."""
    return any(name.partition(".")[0] != optional for name in saved.keys() - target.state_dict())
