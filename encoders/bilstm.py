"""The encoder of the discriminator in Badene et al. (2019)."""

from maskestra.data.batch import Inputs
from maskestra.data.schema import Schema
from maskestra.data.tokenizer import Tokenizer
from maskestra.encoders.base import Encoded
from maskestra.encoders.recurrent import Recurrent
from maskestra.layers.rnn import LSTM, last_states


class BiLSTM(Recurrent):
    """One BiLSTM over each utterance alone. It sees neither speakers nor neighbours."""

    embedding: int = 100
    hidden: int = 300

    def build(self, schema: Schema, tokenizer: Tokenizer) -> None:
        super().build(schema, tokenizer)
        self.lstm = LSTM(self.embedding, self.hidden)

    def read(self, inputs: Inputs) -> Encoded:
        ids, _ = inputs.forms.unbind(1)
        words = self.drop(self.words(ids))
        tokens = self.lstm(words, inputs.utterances, inputs.form_of)
        own = last_states(tokens, inputs.utterances)
        return Encoded(inputs, tokens, own, own)
