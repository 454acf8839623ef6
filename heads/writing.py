"""What the heads that write text share."""

from collections.abc import Mapping

from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.schema import Schema
from maskestra.encoders import Encoded, Encoder
from maskestra.heads.base import Head, Loss
from maskestra.layers.decoders.base import Prompts
from maskestra.layers.linear import Linear
from maskestra.layers.losses import token_losses


class WritingHead(Head, abstract=True):
    """Writes each target's tokens with the encoder's decoder."""

    def build(self, encoder: Encoder, schema: Schema) -> None:
        self.decoder = encoder.decoder()
        self.tokenizer = encoder.tokenizer
        if self.use_references:
            # Added, not joined, so that one decoder serves with references and without.
            self.knowledge = Linear(encoder.width, encoder.width, bias=False)

    def borrows(self, saved: Mapping[str, Head]) -> tuple[str, str] | None:
        for name, head in saved.items():
            if isinstance(head, WritingHead):
                return name, "decoder"
        return None

    def seed(self, encoded: Encoded, utterances: Tensor, targets: Targets) -> Tensor:
        """(targets, width): the state that says which text is wanted."""
        raise NotImplementedError

    def prompts(self, encoded: Encoded, targets: Targets) -> Prompts:
        """What the decoder starts from and attends to, for each text that it must write."""
        utterances = encoded.in_context
        if encoded.knowledge is not None:
            utterances = utterances + self.knowledge(encoded.knowledge)
        seed = self.seed(encoded, utterances, targets)
        return Prompts(seed, targets.example, encoded.inputs, utterances, encoded.tokens)

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        prompts = self.prompts(encoded, targets)
        logits, tokens = self.decoder.teach(prompts, targets.value, targets.filled)
        return Loss.summed(token_losses(logits, tokens))

    def texts(self, tokens: Tensor) -> list[str]:
        """The text of each row of tokens. Negative ones are padding."""
        unpadded = [[token for token in row if token >= 0] for row in tokens.tolist()]
        return self.tokenizer.decode(unpadded)
