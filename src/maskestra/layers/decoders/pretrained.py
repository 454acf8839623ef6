"""The decoder of a Hugging Face encoder-decoder checkpoint, behind the decoder contract."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from maskestra.data.ragged import Ragged
from maskestra.data.tokenizer import Tokenizer
from maskestra.layers.decoders.base import Decoder, Prompts
from maskestra.layers.linear import Linear


@dataclass
class BeamState:
    """What a pretrained decoder keeps between the steps of beam search."""

    memory: dict[str, Any]
    cache: Any = None


class PretrainedDecoder(Decoder):
    """A checkpoint's decoder, which attends to the token states as it was pretrained to.

    Each token state gets a hint made from its utterance's state and the seed. The hints start
    faint. They are how the decoder learns of turns and of distant text.
    """

    def __init__(self, tokenizer: Tokenizer, model: nn.Module, width: int) -> None:
        super().__init__(tokenizer)
        self.model = model
        self.hint = Linear(2 * width, width, bias=False)
        self.hint.weight.data *= 0.01

    def _memory(self, prompts: Prompts, beams: int) -> dict[str, Any]:
        rows, by_text = prompts.own_tokens
        utterances = prompts.utterances[prompts.inputs.utterances.owner[rows]]
        hints = self.hint(torch.cat([utterances, prompts.seed[by_text.owner]], 1))
        # The hint's layer learns at the heads' rate, which is far too fast for pretrained states.
        states = by_text.pad(prompts.tokens[rows] + 0.1 * hints)
        states = states.repeat_interleave(beams, 0)
        mask = by_text.mask.repeat_interleave(beams, 0)
        return {"encoder_outputs": (states,), "attention_mask": mask}

    def forward(self, prompts: Prompts, previous: Tensor, texts: Ragged) -> Tensor:
        memory = self._memory(prompts, 1)
        output = self.model(**memory, decoder_input_ids=texts.pad(previous), use_cache=False)
        return texts.unpad(output.logits)

    def begin(self, prompts: Prompts, beams: int) -> BeamState:
        return BeamState(self._memory(prompts, beams))

    def step(self, state: BeamState, previous: Tensor) -> Tensor:
        output = self.model(
            **state.memory,
            decoder_input_ids=previous[:, None],
            cache=state.cache,
            use_cache=True,
        )
        state.cache = output.cache
        return output.logits[:, 0]

    def reorder(self, state: BeamState, rows: Tensor) -> None:
        # The cache of cross-attention is the same for all of a text's beams.
        state.cache.self_attention_cache.reorder_cache(rows)
