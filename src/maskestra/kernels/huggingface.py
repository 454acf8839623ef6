"""The attention and the precision that a Hugging Face model runs with.

transformers is slow to import, so each function imports it only when it is called.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from maskestra.kernels.attention import for_any_shape, written_out
from maskestra.kernels.precision import compute_dtype, without_autocast

IMPLEMENTATION = "maskestra"  # the name under which transformers knows our attention


def swap_attention(model: Any) -> None:
    """Give the model our attention, if it would use torch's. Any other model keeps its own."""
    from transformers import AttentionInterface, AttentionMaskInterface

    if getattr(model.config, "_attn_implementation", None) == "sdpa":
        AttentionInterface.register(IMPLEMENTATION, _attention)
        AttentionMaskInterface.register(IMPLEMENTATION, _mask)
        model.set_attn_implementation(IMPLEMENTATION)


def _attention(module: Any, *arguments: Any, dropout: float = 0.0, **settings: Any) -> Any:
    """What transformers' "sdpa" attention gives, except that attention weights are never dropped.

    On a CPU, dropping them takes longer than the rest of the layer, and torch's kernel is slower
    in bf16 than in fp32.
    """
    from transformers.integrations.sdpa_attention import sdpa_attention_forward

    queries = arguments[0]
    if not queries.is_cpu:
        with for_any_shape(queries):
            return sdpa_attention_forward(module, *arguments, **settings)

    if queries.dtype == torch.bfloat16 and _is_plain(module, arguments, settings):
        _, keys, values, mask = arguments
        mixed = written_out(queries, keys, values, mask, settings.get("scaling"))
        return mixed.transpose(1, 2).contiguous(), None

    wide_arguments = [_widened(argument) for argument in arguments]
    wide_settings = {name: _widened(setting) for name, setting in settings.items()}
    with without_autocast(queries):
        return sdpa_attention_forward(module, *wide_arguments, **wide_settings)


def _widened(value: Any) -> Any:
    is_bf16 = isinstance(value, Tensor) and value.dtype == torch.bfloat16
    return value.float() if is_bf16 else value


def _is_plain(module: Any, arguments: tuple[Any, ...], settings: dict[str, Any]) -> bool:
    """Whether this attention is an encoder's, with nothing added to its scores."""
    if len(arguments) != 4 or getattr(module, "is_causal", True) or settings.get("is_causal"):
        return False
    queries, keys, _, mask = arguments
    return (
        all(settings.get(name) is None for name in ("position_bias", "softcap"))
        and queries.shape == keys.shape
        and (mask is None or mask.dtype == torch.bool)
    )


def _mask(*arguments: Any, **settings: Any) -> Any:
    """transformers' "sdpa" mask, without waiting for a GPU to say whether anything is padded."""
    from transformers import AttentionMaskInterface

    padding = settings.get("attention_mask")
    if padding is not None and not padding.is_cpu:
        settings["allow_is_bidirectional_skip"] = False
    return AttentionMaskInterface()["sdpa"](*arguments, **settings)


class MixedPrecision:
    """Lets a model run in mixed precision if it can, and otherwise in fp32.

    Some models, such as the first DeBERTa, raise an error under autocast. So the first call in
    each precision runs a short trial.
    """

    def __init__(self) -> None:
        self._runs_in: dict[tuple[str, torch.dtype], bool] = {}

    def where_possible(
        self, inputs: Tensor, trial: Callable[[], object]
    ) -> AbstractContextManager[Any]:
        """The context in which to run the model on these inputs."""
        device, dtype = inputs.device.type, compute_dtype(inputs)
        if not torch.is_autocast_enabled(device):
            return nullcontext()
        if (device, dtype) not in self._runs_in:
            self._runs_in[device, dtype] = _succeeds(trial, device, dtype)
        return nullcontext() if self._runs_in[device, dtype] else without_autocast(inputs)


def _succeeds(trial: Callable[[], object], device: str, dtype: torch.dtype) -> bool:
    try:
        # Autocast would keep the weights that it casts here, which have no gradient.
        with torch.no_grad(), torch.autocast(device, dtype, cache_enabled=False):
            trial()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError:
        return False
    return True
