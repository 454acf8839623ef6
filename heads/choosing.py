"""What the heads that pick one of several answers share."""

from collections import Counter

from torch import Tensor
from torch.nn.functional import cross_entropy

from maskestra.data.batch import Targets
from maskestra.encoders import Encoded
from maskestra.heads.base import Head, Loss
from maskestra.scoring import Tally, share


class ChoosingHead(Head, abstract=True):
    """Learns by cross-entropy, and is scored by accuracy."""

    def choices(self, encoded: Encoded, targets: Targets) -> tuple[Tensor, Tensor]:
        """Logits, (choices, answers), and the right answers."""
        raise NotImplementedError

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        logits, answers = self.choices(encoded, targets)
        return Loss.summed(cross_entropy(logits, answers, reduction="none"))

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        logits, answers = self.choices(encoded, targets)
        is_right = logits.argmax(1) == answers
        return Counter(right=int(is_right.sum()), choices=len(answers))

    def metrics(self, tally: Tally) -> dict[str, float]:
        return {"accuracy": share(tally["right"], tally["choices"])}
