"""What a checkpoint holds of Maskestra's: plain values, so that opening one runs no code."""

from pathlib import Path
from typing import Any

import msgspec
import torch

from maskestra.errors import InputError
from maskestra.formats.references import Reference
from maskestra.model.folder import opening
from maskestra.model.network import Network

KEY = "maskestra"


def describe(network: Network, data: dict[str, str]) -> dict[str, Any]:
    return {
        "network": network.describe(),
        "tokenizer": network.recipe.tokenizer.json,
        "references": msgspec.to_builtins(list(network.recipe.references)),
        "data": data,
    }


def network_in(checkpoint: dict[str, Any]) -> Network:
    """The network that a checkpoint describes, without its weights."""
    saved = checkpoint[KEY]
    references = msgspec.convert(saved["references"], list[Reference])
    return Network.from_description(saved["network"], saved["tokenizer"], references)


def open_checkpoint(path: Path) -> tuple[Network, dict[str, str]]:
    """Its network, and the digests of the data that it was trained on."""
    if not path.is_file():
        raise InputError(f"--ckpt_path: {path} is not a file. A run has checkpoints/last.ckpt.")
    with opening(path):
        checkpoint = torch.load(path, "cpu", weights_only=True, mmap=True)
        return network_in(checkpoint), dict(checkpoint[KEY]["data"])


def check_same_data(path: str, then: dict[str, str], now: dict[str, str]) -> None:
    """The digests are by source, and under "" of everything together."""
    if then[""] == now[""]:
        return
    if changed := [name for name in now if name and then.get(name, now[name]) != now[name]]:
        reason = f"{', '.join(changed)} has changed, or is read with other settings"
    elif {x for name, x in then.items() if name} != {x for name, x in now.items() if name}:
        reason = f"it had {', '.join(filter(None, then))}"
    else:
        reason = "its dialogues were held out, sampled or weighted differently"
    raise InputError(
        f"{path} was trained on other data, so it cannot be resumed: {reason}. To train its model "
        "on this data, use --model.init_from."
    )
