"""An adapter: a small file of changes to one checkpoint's weights.

A matrix's change is stored as the product of two thin matrices in int8, and any other weight's
change in full. The file names the checkpoint that it fits by a digest of its weights.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from maskestra.errors import InputError, foreign

SHIPPED = Path(__file__).with_name("dialogue.safetensors")
_LARGEST = 127  # of int8


def weights_digest(model: nn.Module) -> str:
    """A fingerprint of the model's weights, wherever they were read from."""
    fingerprint = hashlib.sha256()
    for name, weight in sorted(model.named_parameters()):
        fingerprint.update(name.encode())
        fingerprint.update(weight.detach().contiguous().numpy().data)
    return fingerprint.hexdigest()


def save_adapter(
    path: Path, base: nn.Module, tuned: nn.Module, rank: int, notes: Mapping[str, str]
) -> None:
    """Write what tuning has changed in the base's weights, cut down to this rank."""
    tensors = {}
    for name, weight in base.named_parameters():
        change = (tuned.get_parameter(name) - weight).detach()
        if not change.any():
            continue
        if change.ndim == 2 and min(change.shape) > rank:
            left, sizes, right = torch.linalg.svd(change, full_matrices=False)
            tensors[f"{name}/left"], left_scales = _in_int8(left[:, :rank].T)
            tensors[f"{name}/right"], right_scales = _in_int8(right[:rank])
            tensors[f"{name}/scales"] = sizes[:rank] * left_scales * right_scales
        else:
            tensors[name] = change.half()
    safetensors.torch.save_file(tensors, path, {**notes, "base": weights_digest(base)})


def _in_int8(rows: Tensor) -> tuple[Tensor, Tensor]:
    scales = rows.abs().amax(1) / _LARGEST
    return (rows / scales[:, None]).round().to(torch.int8).contiguous(), scales


@torch.no_grad()
def apply_adapter(path: Path, model: nn.Module, digest: str) -> bool:
    """Add the changes to a model whose weights have this digest, if they were made for it."""
    if not path.is_file():
        raise InputError(f"model.encoder.adapter: {path} is not a file.")
    with foreign(f"{path} is not an adapter"), safetensors.safe_open(path, "pt") as file:
        if file.metadata()["base"] != digest:
            return False
        stored = set(file.keys())
        for name, weight in model.named_parameters():
            if name in stored:
                weight.add_(file.get_tensor(name))
            elif f"{name}/scales" in stored:
                left, right, scales = (
                    file.get_tensor(f"{name}/{part}").float()
                    for part in ("left", "right", "scales")
                )
                weight.add_((left.T * scales) @ right)
    return True
