"""The model folder: JSON and safetensors, so opening one runs no code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from maskestra.errors import InputError
from maskestra.files import file_digest, replacing
from maskestra.formats.references import read_references, write_references
from maskestra.identity.record import Record
from maskestra.model.network import Network, check_format

CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"
REFERENCES, RECORD = "references.jsonl", "seen.safetensors"
LARGEST_WEIGHT = 1e8  # no training gives more, but random bytes read as a number often do


def weights_of(network: Network) -> dict[str, Tensor]:
    """The network's tensors. A tied one stands once, under its first name."""
    distinct: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in network.state_dict(keep_vars=True).items():
        distinct.setdefault(id(tensor), (name, tensor.detach()))
    return dict(distinct.values())


def copy_weights(network: Network) -> dict[str, Tensor]:
    """The same, as copies on the CPU."""
    return {name: tensor.to("cpu", copy=True) for name, tensor in weights_of(network).items()}


def set_weights(network: Network, weights: Mapping[str, Tensor]) -> None:
    """The reverse of `weights_of`."""
    own = weights_of(network)
    if {n: t.shape for n, t in own.items()} != {n: t.shape for n, t in weights.items()}:
        raise InputError(f"its weights are not those of the network that {CONFIG} describes")
    for name, tensor in own.items():
        tensor.copy_(weights[name])


def save_model(network: Network, folder: Path) -> None:
    """Write all that prediction needs, whole or not at all."""
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / TOKENIZER).write_text(network.recipe.tokenizer.json, "utf-8")
        (draft / WEIGHTS).write_bytes(safetensors.torch.save(copy_weights(network)))
        if network.recipe.references:
            write_references(network.recipe.references, draft / REFERENCES)
        if network.record is not None:
            (draft / RECORD).write_bytes(network.record.to_bytes())

        digests = {file.name: file_digest(file) for file in sorted(draft.iterdir())}
        description = network.describe() | {"files": digests}
        text = json.dumps(description, indent=2, ensure_ascii=False)
        (draft / CONFIG).write_text(text + "\n", "utf-8")


def describe_model(folder: Path) -> dict[str, Any]:
    """What a model folder says of itself, without loading its weights."""
    if not (folder / CONFIG).is_file():
        hint = f" Did you mean {folder / 'model'}?" if (folder / "model" / CONFIG).is_file() else ""
        raise InputError(f"{folder}: not a model folder, since it has no {CONFIG}.{hint}")
    with opening(folder):
        description = json.loads((folder / CONFIG).read_bytes())
        check_format(description)
    return description


def load_model(folder: Path) -> Network:
    """Open a model folder, and refuse one that has changed since it was saved."""
    description = describe_model(folder)
    with opening(folder):
        digests = description.get("files", {})
        for name in (WEIGHTS, TOKENIZER, REFERENCES, RECORD):
            if name in digests and file_digest(folder / name) != digests[name]:
                raise InputError(f"{name} is damaged, or has changed since it was saved")
        references = read_references(folder / REFERENCES) if (folder / REFERENCES).exists() else []
        tokenizer = (folder / TOKENIZER).read_text("utf-8")
        with torch.random.fork_rng(devices=[]):  # opening a model leaves the caller's seed alone
            network = Network.from_description(description, tokenizer, references)

        weights = safetensors.torch.load_file(folder / WEIGHTS)
        if WEIGHTS not in digests:
            _check_plausible(weights)
        set_weights(network, weights)
        if RECORD in digests:
            network.record = Record.from_bytes((folder / RECORD).read_bytes())
    return network.eval()


def _check_plausible(weights: Mapping[str, Tensor]) -> None:
    """Format 1 has no digest of its weights, so only their values can show damage."""
    for name, tensor in weights.items():
        if tensor.is_floating_point() and not (tensor.abs() < LARGEST_WEIGHT).all():
            raise InputError(f"{WEIGHTS} is damaged in {name}")


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Turn any failure to open a saved model into one message. tokenizers raises `Exception`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path} cannot be opened: {str(error).rstrip('.')}.") from None
    except Exception as error:
        first_line = str(error).partition("\n")[0]
        reason = f"{type(error).__name__}: {first_line:.200}"
        raise InputError(f"{path} is damaged or incomplete ({reason}).") from error
