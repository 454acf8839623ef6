"""Start a network from a saved one."""

from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from maskestra.encoders import Encoder
from maskestra.errors import InputError, listed
from maskestra.heads import Head
from maskestra.layers.linear import NamedRows
from maskestra.model.network import Network


def adopts(encoder: Encoder, saved: Encoder) -> bool:
    """Whether the encoder reads the saved one as a frozen source, and does not start from it."""
    return encoder.adopts and type(saved) is not type(encoder)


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
            f"{type(saved).__name__}. Name that class, or leave model.encoder out."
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
    loaded = ["tokenizer", f"encoder {type(source.encoder).__name__}"]
    new = []
    if target.recipe.reads_references and not source.recipe.reads_references:
        new.append("knowledge layer")
    if not _copy(source.encoder, target.encoder, target.encoder.optional_layers):
        raise InputError(
            "The sizes in model.encoder differ from those of the encoder in model.init_from. "
            "Leave them out."
        )

    for name, head in target.heads.items():
        if _copy_head(source.heads.get(name), head):
            loaded.append(f"head {name}")
            continue
        borrowed = _borrow_layer(source.heads, head)
        if borrowed is None:
            new.append(f"head {name}")
        else:
            lender, layer = borrowed
            loaded.append(f"the {layer} of head {name} (from {lender})")
            new.append(f"the rest of head {name}")

    saved_roles = len(source.recipe.schema.roles)
    new_roles = target.recipe.schema.roles.names[saved_roles:]
    if new_roles:
        new.append(f"roles ({listed(new_roles)})")
    return f"Loaded: {', '.join(loaded)}. New: {', '.join(new) or 'none'}."


def _copy_head(saved: Head | None, head: Head) -> bool:
    """Copy a saved head that is of the same class and learnt the same fields, if it fits."""
    if saved is None or type(saved) is not type(head):
        return False
    return saved.task.fields == head.task.fields and _copy(saved, head)


def _borrow_layer(saved: Mapping[str, Head], head: Head) -> tuple[str, str] | None:
    """Copy the layer that `head.borrows` names. Return the same two names if it fits."""
    borrowed = head.borrows(saved)
    if borrowed is None:
        return None
    lender, layer = borrowed
    copied = _copy(saved[lender].get_submodule(layer), head.get_submodule(layer))
    return borrowed if copied else None


@torch.no_grad()
def _copy(source: nn.Module, target: nn.Module, optional: Collection[str] = ()) -> bool:
    """Copy everything or, if something does not fit, nothing. Named rows are matched by name.

    The submodules named in `optional` may be missing from either side.
    """
    saved_weights = source.state_dict()
    copies = []
    for name, weight in target.state_dict().items():
        if name not in saved_weights:
            if _submodule_of(name) in optional:
                continue
            return False
        path = name.rpartition(".")[0]
        saved_layer, layer = source.get_submodule(path), target.get_submodule(path)
        values = saved_weights[name]
        if isinstance(saved_layer, NamedRows) and isinstance(layer, NamedRows):
            values = _matched_rows(saved_layer, values, layer, weight)
        if values is None or values.shape != weight.shape:
            return False
        copies.append((weight, values))

    if optional and _left_over(saved_weights, target, optional):
        return False
    for weight, values in copies:
        weight.copy_(values)
    return True


def _matched_rows(
    saved_layer: NamedRows, saved_weight: Tensor, layer: NamedRows, weight: Tensor
) -> Tensor | None:
    """`weight`, with the saved rows of the labels that both layers have. None if none fit."""
    saved_index = {label: index for index, label in enumerate(saved_layer.rows)}
    shared = [index for index, label in enumerate(layer.rows) if label in saved_index]
    if not shared:
        return None
    rows = torch.tensor(shared)
    saved_rows = torch.tensor([saved_index[layer.rows[index]] for index in shared])

    matched = weight.clone()
    if layer.square:
        matched[rows[:, None], rows] = saved_weight[saved_rows[:, None], saved_rows]
    elif layer.in_columns and saved_weight.shape[:-1] == weight.shape[:-1]:
        matched[..., rows] = saved_weight[..., saved_rows]
    elif not layer.in_columns and saved_weight.shape[1:] == weight.shape[1:]:
        matched[rows] = saved_weight[saved_rows]
    else:
        return None
    return matched


def _left_over(
    saved_weights: Mapping[str, Any], target: nn.Module, optional: Collection[str]
) -> bool:
    """Whether the target lacks some of the saved weights, as one with fewer layers does."""
    unused = saved_weights.keys() - target.state_dict()
    return any(_submodule_of(name) not in optional for name in unused)


def _submodule_of(weight_name: str) -> str:
    return weight_name.partition(".")[0]
