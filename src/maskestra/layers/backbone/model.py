"""Make a checkpoint's model: with its pretrained weights, or as a shape for saved ones."""

from typing import Any

import torch
from torch import nn

from maskestra.errors import listed
from maskestra.kernels.huggingface import swap_attention
from maskestra.layers.backbone.config import locate, make_config, opening
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Linear


def load_pretrained(checkpoint: str, settings: dict[str, Any]) -> Any:
    """The model as transformers opens it, in fp32. One that lacks weights is refused."""
    with opening(checkpoint) as transformers:
        config = make_config(transformers, settings)
        model, report = _auto_class(transformers, config).from_pretrained(
            locate(checkpoint),
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
            use_kernels=False,  # with kernels, it would fetch code for a GPU
        )
        missing = sorted(key for key in report["missing_keys"] if _is_needed(model, key))
        if missing:
            raise ValueError(f"it lacks the weights {listed(missing, 3)}.")
        return model


def _is_needed(model: Any, weight: str) -> bool:
    """Nothing reads the pooler, and transformers computes sinusoidal positions afresh."""
    module = model.get_submodule(weight.rpartition(".")[0])
    return "pooler" not in weight and "Sinusoidal" not in type(module).__name__


def make_untrained(checkpoint: str, settings: dict[str, Any], tied: bool) -> Any:
    """A model of the checkpoint's shape, made without its files, to take a saved model's weights.

    `tied` says whether the output layer shares the weights of the word embeddings.
    """
    with opening(checkpoint) as transformers:
        config = make_config(transformers, settings)
        model = _auto_class(transformers, config).from_config(
            config, dtype=torch.float32, trust_remote_code=False
        )
    if config.is_encoder_decoder and not tied:
        output = model.get_output_embeddings()
        output.weight = nn.Parameter(output.weight.clone())
    return model


def _auto_class(transformers: Any, config: Any) -> Any:
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    return transformers.AutoModel


def adapt(model: Any) -> None:
    """Drop the pooler, which nothing reads, and use our linear layers, dropout and attention."""
    if hasattr(model, "pooler"):
        model.pooler = nn.Identity()
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
        elif type(module) is nn.Dropout:
            module.__class__ = Dropout
    swap_attention(model)


def encoder_of(model: Any) -> Any:
    """The part of the model that reads text. Without a decoder, that is all of it."""
    return model.get_encoder() if model.config.is_encoder_decoder else model


def is_tied(model: Any) -> bool:
    """Whether the model has an output layer that shares the weights of its word embeddings."""
    output = model.get_output_embeddings()
    return output is not None and output.weight is model.get_input_embeddings().weight


def most_tokens(model: Any) -> int | None:
    """The longest passage that the model has positions for, or None if there is no limit."""
    positions = getattr(model.config, "max_position_embeddings", None)
    if positions is None or positions <= 0:  # XLNet gives -1
        return None
    return positions - 2  # RoBERTa counts its positions from 2
