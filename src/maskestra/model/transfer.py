"""Start a network from a saved one."""

import torch
from torch import nn

from maskestra.encoders import DEFAULT, Encoder
from maskestra.errors import InputError, listed
from maskestra.layers.linear import NamedRows
from maskestra.model.network import Network


def inherited_encoder(given: Encoder, saved: Encoder) -> Encoder:
    """The saved encoder, unbuilt, with whatever settings the config moves off their defaults."""
    defaults = type(given)().settings()
    changed = {name: value for name, value in given.settings().items() if value != defaults[name]}
    if type(given) is not type(saved) and (changed or type(given) is not DEFAULT):
        raise InputError(
            f"model.encoder is {type(given).__name__}, but model.init_from holds a "
            f"{type(saved).__name__}. Leave model.encoder out."
        )
    for name in saved.tokenizer_settings:
        if changed.get(name, getattr(saved, name)) != getattr(saved, name):
            raise InputError(
                f"model.init_from brings its own {name}. Leave model.encoder.{name} out."
            )
    return Encoder.from_description(saved.describe() | {"settings": saved.settings() | changed})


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
        if (
            type(saved) is type(head)
            and saved.task.fields == head.task.fields
            and _copy(saved, head)
        ):
            loaded.append(f"head {name}")
        elif (part := head.borrows(source.heads)) and _copy(
            source.heads[part[0]].get_submodule(part[1]), head.get_submodule(part[1])
        ):
            loaded.append(f"the {part[1]} of head {name} (from {part[0]})")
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
    for tensor, values in copies:
        tensor.copy_(values)
    return True
