"""The shape that three published encoders share: words, then utterances, each read both ways."""

from torch import Tensor, nn

from maskestra.data.batch import Inputs
from maskestra.data.schema import Schema
from maskestra.data.tokenizer import Tokenizer
from maskestra.encoders.base import Encoded
from maskestra.encoders.recurrent import Recurrent
from maskestra.layers.embedding import SpeakerEmbedding
from maskestra.layers.rnn import LSTM, RNN, last_states


class Hierarchical(Recurrent, abstract=True):
    """A recurrent layer over each utterance's words, and one over the utterances."""

    def build(self, schema: Schema, tokenizer: Tokenizer) -> None:
        super().build(schema, tokenizer)
        self.utterance_rnn = self.make_rnn(self.word_width)
        self.own_norm = nn.LayerNorm(self.width)
        self.speakers = SpeakerEmbedding(schema.roles, self.width)
        self.dialogue_rnn = self.make_rnn(self.width)
        self.context_norm = nn.LayerNorm(self.width)

    @property
    def word_width(self) -> int:
        """The width of the vectors that `embed` gives."""
        return self.embedding

    def make_rnn(self, inputs: int) -> RNN:
        """A new recurrent layer for inputs of this width. Both levels have one."""
        return LSTM(inputs, self.hidden)

    def embed(self, words: Tensor) -> Tensor:
        """A vector for each of these tokens."""
        return self.words(words)

    def summarise(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        """Each utterance's state, from its tokens'."""
        return last_states(tokens, inputs.utterances)

    def relate(self, utterances: Tensor, inputs: Inputs) -> Tensor:
        """The state of each slot of each window, from the utterances' states."""
        return self.dialogue_rnn(utterances, inputs.windows, inputs.slots)

    def read(self, inputs: Inputs) -> Encoded:
        ids, _ = inputs.forms.unbind(1)
        words = self.drop(self.embed(ids))
        tokens = self.utterance_rnn(words, inputs.utterances, inputs.form_of)
        own = self.own_norm(self.summarise(tokens, inputs))

        speakers = self.speakers(inputs.roles, inputs.turns).type_as(own)
        slots = self.relate(self.drop(own) + speakers, inputs)
        in_context = self.context_norm(slots.index_select(0, inputs.own_slot))
        return Encoded(inputs, tokens, own, in_context)
