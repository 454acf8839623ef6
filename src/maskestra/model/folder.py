"""The model folder: JSON and safetensors, so opening one runs no code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from maskestra.errors import InputError
from maskestra.files import replacing
from maskestra.formats.references import read_references, write_references
from maskestra.model.network import Network

CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"
REFERENCES = "references.jsonl"


def weights_of(network: Network) -> dict[str, Tensor]:
    """The network's tensors. A tied one stands once, under its first name."""
    distinct: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in network.state_dict(keep_vars=True).items():
        distinct.setdefault(id(tensor), (name, tensor.detach()))
    return dict(distinct.values())


def copy_weights(network: Network) -> dict[str, Tensor]:
    return {name: tensor.to("cpu", copy=True) for name, tensor in weights_of(network).items()}


def set_weights(network: Network, weights: Mapping[str, Tensor]) -> None:
    own = weights_of(network)
    if {n: t.shape for n, t in own.items()} != {n: t.shape for n, t in weights.items()}:
        raise InputError(f"its weights are not those of the network that {CONFIG} describes")
    for name, tensor in own.items():
        tensor.copy_(weights[name])


def save_model(network: Network, folder: Path) -> None:
    with replacing(folder) as draft:
        draft.mkdir()
        description = json.dumps(network.describe(), indent=2, ensure_ascii=False)
        (draft / CONFIG).write_text(description + "\n", "utf-8")
        (draft / TOKENIZER).write_text(network.recipe.tokenizer.json, "utf-8")
        (draft / WEIGHTS).write_bytes(save(copy_weights(network)))
        if network.recipe.references:
            write_references(network.recipe.references, draft / REFERENCES)


def load_model(folder: Path) -> Network:
    if not (folder / CONFIG).is_file():
        hint = f" Did you mean {folder / 'model'}?" if (folder / "model" / CONFIG).is_file() else ""
        raise InputError(f"{folder}: not a model folder, since it has no {CONFIG}.{hint}")
    with opening(folder):
        references = read_references(folder / REFERENCES) if (folder / REFERENCES).exists() else []
        description = json.loads((folder / CONFIG).read_bytes())
        tokenizer = (folder / TOKENIZER).read_text("utf-8")
        with torch.random.fork_rng(devices=[]):  # opening a model leaves the caller's seed alone
            network = Network.from_description(description, tokenizer, references)
        set_weights(network, load_file(folder / WEIGHTS))
    return network.eval()


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Turn any failure to open a saved model into one message. tokenizers raises `Exception`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path} cannot be opened: {str(error).rstrip('.')}.") from None
    except Exception as error:
        reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0]:.200}"
        raise InputError(f"{path} is damaged or incomplete ({reason}).") from error
