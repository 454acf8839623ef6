"""The knowledge layer of Wang et al. (2020), which reads the texts that a dialogue cites."""

from torch import Tensor, nn

from maskestra.data.batch import Cited
from maskestra.data.ragged import Ragged
from maskestra.layers.attention import attend
from maskestra.layers.linear import Linear
from maskestra.layers.rnn import LSTM


class KnowledgeLayer(nn.Module):
    """Each utterance attends to the words of the references that its dialogue cites."""

    def __init__(self, embedding: int, width: int) -> None:
        super().__init__()
        self.lstm = LSTM(embedding, width // 2)
        self.norm = nn.LayerNorm(width)
        self.query = Linear(width, width, bias=False)  # Wang et al.'s Q^c

    def forward(self, states: Tensor, examples: Ragged, words: Tensor, cited: Cited) -> Tensor:
        """(utterances, width): what each utterance finds in its dialogue's references.

        `words` embeds `cited.tokens`, which hold each reference once, however often it is cited.
        """
        word_states = self.norm(self.lstm(words, cited.texts))
        keys = word_states.index_select(0, cited.rows)
        return attend(self.query(states), examples, keys, keys, cited.by_example)
