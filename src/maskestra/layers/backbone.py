"""Hugging Face checkpoints, opened without running any code of theirs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import nn

from maskestra.data.tokenizer import Tokenizer
from maskestra.errors import InputError, listed
from maskestra.layers.attention import for_any_shape, written_out
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Linear

ATTENTION = "maskestra"
# Keys of a config that make transformers fetch or import code. So may any private one.
_ACTIVE = ("auto_map", "custom_pipelines", "quantization_config", "transformers_weights")


@contextmanager
def _transformers(checkpoint: str) -> Iterator[Any]:
    import transformers  # slow to import, and only this encoder needs it

    transformers.logging.set_verbosity_error()  # it would list the pooler and heads that we drop
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, KeyError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"The checkpoint {checkpoint} cannot be opened: {reason}") from None


def _inert(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {
        key: _inert(value)
        for key, value in settings.items()
        if not str(key).startswith("_") and key not in _ACTIVE and "implementation" not in str(key)
    }


def read_settings(checkpoint: str) -> dict[str, Any]:
    """The checkpoint's config, as plain values."""
    with _transformers(checkpoint) as transformers:
        if checkpoint.startswith((".", "/", "~")) and not Path(checkpoint).is_dir():
            raise ValueError("there is no such folder.")
        settings, _ = transformers.PretrainedConfig.get_config_dict(checkpoint)
        if settings.get("model_type") not in transformers.CONFIG_MAPPING:
            raise ValueError("it is of no architecture that transformers itself holds.")
        return _inert(settings)


def _config(transformers: Any, settings: dict[str, Any]) -> Any:
    return transformers.AutoConfig.for_model(**_inert(settings))


def read_tokenizer(checkpoint: str, settings: dict[str, Any]) -> Tokenizer:
    with _transformers(checkpoint) as transformers:
        config = _config(transformers, settings)
        found = transformers.AutoTokenizer.from_pretrained(
            checkpoint, config=config, trust_remote_code=False
        )
        mask = found.mask_token or ("<extra_id_0>" if "<extra_id_0>" in found.get_vocab() else None)
        start, end = found.cls_token or found.bos_token, found.sep_token or found.eos_token
        if config.is_encoder_decoder:
            start, end = found.convert_ids_to_tokens(config.decoder_start_token_id), found.eos_token
        if not (mask and start and end and hasattr(found, "backend_tokenizer")):
            raise ValueError(
                "it is no text encoder, since its tokenizer lacks a mask or separator."
            )
        backend = found.backend_tokenizer
        backend.no_padding()
        backend.no_truncation()
        return Tokenizer(backend.to_str(), (mask, start, end))


def make_model(checkpoint: str, settings: dict[str, Any], tied: bool | None) -> Any:
    """The pretrained model; or, given whether its output was `tied`, its shape alone, offline."""
    with _transformers(checkpoint) as transformers:
        config = _config(transformers, settings)
        kind = (
            transformers.AutoModelForSeq2SeqLM
            if config.is_encoder_decoder
            else transformers.AutoModel
        )
        safely = {"trust_remote_code": False, "dtype": torch.float32}
        if tied is None:
            model, report = kind.from_pretrained(  # with kernels, it would fetch code for a GPU
                checkpoint, config=config, output_loading_info=True, use_kernels=False, **safely
            )
            if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
                raise ValueError(f"it lacks the weights {listed(missing, 3)}.")
        else:
            model = kind.from_config(config, **safely)
    if config.is_encoder_decoder and tied is False:
        model.get_output_embeddings().weight = nn.Parameter(
            model.get_output_embeddings().weight.clone()
        )
    if hasattr(model, "pooler"):
        model.pooler = _NoPooler()
        model.pooler_activation = _NoPooler()
    _speed_up(model)
    return model


def _speed_up(model: Any) -> None:
    """Our linear layers, dropout and attention, which suit a CPU."""
    from transformers import AttentionInterface, AttentionMaskInterface

    for module in list(model.modules()):
        if type(module) is nn.Linear:
            module.__class__ = Linear
        for name, child in module.named_children():
            if type(child) is nn.Dropout:
                setattr(module, name, Dropout(child.p))
    sdpa = AttentionInterface()["sdpa"]

    def attention(module: Any, *given: Any, dropout: float = 0.0, **settings: Any) -> Any:
        """On a CPU, dropping attention weights takes longer than the layer, and torch's kernel is
        slower in bf16 than in fp32."""
        if given[0].device.type != "cpu":
            with for_any_shape(given[0].device.type):
                return sdpa(module, *given, **settings)

        if given[0].dtype == torch.bfloat16 and _is_plain(module, given, settings):
            queries, keys, values, seen = given
            mixed = written_out(queries, keys, values, seen, settings.get("scaling"))
            return mixed.transpose(1, 2).contiguous(), None

        def widened(value: Any) -> Any:
            return value.float() if getattr(value, "dtype", None) == torch.bfloat16 else value

        with torch.autocast("cpu", enabled=False):
            return sdpa(
                module, *map(widened, given), **{k: widened(x) for k, x in settings.items()}
            )

    def mask(*given: Any, **settings: Any) -> Any:
        """To find that nothing is padded, transformers would wait for the GPU."""
        padding = settings.get("attention_mask")
        if padding is not None and not padding.is_cpu:
            settings["allow_is_bidirectional_skip"] = False
        return AttentionMaskInterface()["sdpa"](*given, **settings)

    if model.config._attn_implementation == "sdpa":
        AttentionInterface.register(ATTENTION, attention)
        AttentionMaskInterface.register(ATTENTION, mask)
        model.set_attn_implementation(ATTENTION)


def _is_plain(module: Any, given: tuple[Any, ...], settings: dict[str, Any]) -> bool:
    """Whether this attention is an encoder's, with nothing added to its scores."""
    if len(given) != 4 or getattr(module, "is_causal", True) or settings.get("is_causal"):
        return False
    queries, keys, _, seen = given
    return (
        all(settings.get(name) is None for name in ("position_bias", "softcap"))
        and queries.shape == keys.shape
        and (seen is None or seen.dtype == torch.bool)
    )


def is_tied(model: Any) -> bool:
    output = model.get_output_embeddings()
    return output is not None and output.weight is model.get_input_embeddings().weight


class _NoPooler(nn.Module):
    """Stands where a pooler would hold weights that nothing reads."""

    def forward(self, states: Any) -> None:
        return None
