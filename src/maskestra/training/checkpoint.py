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


def describe(network: Network, data_digest: str) -> dict[str, Any]:
    return {
        "network": network.describe(),
        "tokenizer": network.recipe.tokenizer.json,
        "references": msgspec.to_builtins(list(network.recipe.references)),
        "data": data_digest,
    }


def network_in(checkpoint: dict[str, Any]) -> Network:
    """The network that a checkpoint describes, without its weights."""
    saved = checkpoint[KEY]
    references = msgspec.convert(saved["references"], list[Reference])
    return Network.from_description(saved["network"], saved["tokenizer"], references)


def open_checkpoint(path: Path) -> tuple[Network, str]:
    """Its network, and the digest of the data that it was trained on."""
    if not path.is_file():
        raise InputError(f"--ckpt_path: {path} is not a file. A run has checkpoints/last.ckpt.")
    with opening(path):
        checkpoint = torch.load(path, "cpu", weights_only=True, mmap=True)
        return network_in(checkpoint), checkpoint[KEY]["data"]
