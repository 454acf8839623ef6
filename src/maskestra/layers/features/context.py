"""States that are trained on top of fixed features, where there are labels enough."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from maskestra.data.batch import Inputs
from maskestra.data.schema import Schema
from maskestra.layers.dropout import Dropout
from maskestra.layers.embedding import SCALE, SpeakerEmbedding
from maskestra.layers.features.blocks import Block, product
from maskestra.layers.features.ngrams import BUCKETS
from maskestra.layers.linear import Linear
from maskestra.layers.rnn import LSTM

WORD_WIDTH = 32
DROPOUT = 0.2


class Context(nn.Module):
    """A layer over each utterance's features, and a BiLSTM over the utterances of a window."""

    def __init__(self, dense_width: int, cue_width: int, width: int, schema: Schema) -> None:
        super().__init__()
        self.projection = Linear(dense_width, width) if dense_width else None
        self.words = nn.Parameter(torch.zeros(BUCKETS, WORD_WIDTH).normal_(std=0.01))
        self.from_words = Linear(WORD_WIDTH, width)
        self.from_cues = Linear(cue_width, width)
        self.own_norm = nn.LayerNorm(width)
        self.speakers = SpeakerEmbedding(schema.roles, width)
        self.dialogue_lstm = LSTM(width, width // 2)
        self.context_norm = nn.LayerNorm(width)
        self.drop = Dropout(DROPOUT)

    def forward(
        self, dense: list[Tensor], words: Block, cues: Tensor, inputs: Inputs
    ) -> tuple[Tensor, Tensor]:
        """Each utterance's own state, and its state in context.

        `cues` are the few features of the conversation, which the many others must not drown.
        """
        mixed = self.from_words(product(words, self.words) * SCALE) + self.from_cues(cues * SCALE)
        if self.projection is not None:
            unit_spread = [states * states.shape[1] ** 0.5 for states in dense]
            mixed = mixed + self.projection(self.drop(torch.cat(unit_spread, 1)))
        own = self.own_norm(gelu(mixed))
        speakers = self.speakers(inputs.roles, inputs.turns).type_as(own)
        slots = self.dialogue_lstm(self.drop(own) + speakers, inputs.windows, inputs.slots)
        return own, self.context_norm(slots.index_select(0, inputs.own_slot))
