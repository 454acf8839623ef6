"""Run a checkpoint on embeddings rather than token ids, so that speakers can be added to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from maskestra.data.tokenizer import Tokenizer
from maskestra.kernels.huggingface import MixedPrecision
from maskestra.layers.backbone.config import opening
from maskestra.layers.backbone.model import adapt, encoder_of

_SAMPLE = "Did you sign it? Yes, I did."
_SAMPLE_TOKENS = 8
_TOLERANCE = 1e-3  # of the states' norm; rounding in fp32 stays far below it


def token_states(encoder: Any, embeddings: Tensor, mask: Tensor) -> Tensor:
    """(passages, tokens, width): the encoder's last states. The mask is false at padding."""
    return encoder(inputs_embeds=embeddings, attention_mask=mask.long()).last_hidden_state


class PassageReader:
    """Gives `token_states` in the current precision, or in fp32 if the encoder needs that."""

    def __init__(self, encoder: Any) -> None:
        self.encoder = encoder
        self.precision = MixedPrecision()

    def __call__(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        def trial() -> None:
            with _evaluating(self.encoder):  # dropout would use up random numbers
                token_states(self.encoder, embeddings[:1], mask[:1])

        with self.precision.where_possible(embeddings, trial):
            return token_states(self.encoder, embeddings, mask)


@torch.no_grad()
def adapt_and_check(checkpoint: str, model: Any, tokenizer: Tokenizer) -> float:
    """Adapt a pretrained model, and refuse it unless it still gives the states of its own pass.

    Returns the factor by which its word embeddings must be multiplied. That is 1, except for
    models such as Pegasus, which scale the embeddings only when they look them up themselves.
    """
    with opening(checkpoint):
        encoder = encoder_of(model)
        ids, mask = _sample(tokenizer)
        expected = encoder(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        if expected.shape != (*ids.shape, model.config.hidden_size):
            raise ValueError("it does not give one state of its hidden size for each token.")
        if not expected.isfinite().all():
            raise ValueError("its states are not finite numbers, so its weights are damaged.")

        adapt(model)
        words = encoder.get_input_embeddings()(ids)
        for scale in (1.0, getattr(encoder, "embed_scale", 1.0)):
            error = token_states(encoder, words * scale, mask) - expected
            if error[mask].norm() <= _TOLERANCE * expected[mask].norm():
                return float(scale)
        raise ValueError(
            f"its architecture, {model.config.model_type}, gives other states from embeddings than "
            "from token ids, so speakers cannot be added to its words. Choose another checkpoint."
        )


def _sample(tokenizer: Tokenizer) -> tuple[Tensor, Tensor]:
    """The ids and the mask of two short passages. The second ends in padding."""
    (encoding,) = tokenizer.encode([_SAMPLE])
    passage = [tokenizer.start, *encoding.ids[:_SAMPLE_TOKENS], tokenizer.end]
    ids = torch.tensor([passage, passage])
    mask = torch.ones_like(ids, dtype=torch.bool)
    mask[1, len(passage) // 2 :] = False
    return ids, mask


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    was_training = model.training
    model.eval()
    try:
        yield
    finally:
        model.train(was_training)
