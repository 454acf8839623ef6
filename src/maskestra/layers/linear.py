"""Linear layers."""

from collections.abc import Sequence

from torch import Tensor, nn

from maskestra.dialogue import Label, label_key
from maskestra.kernels.products import linear


class Linear(nn.Linear):
    """torch's linear layer, on a kernel that suits batches of changing size."""

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class NamedRows(nn.Module):
    """Parameters with a row for each label. `init_from` carries rows over by their names."""

    rows: list[str]
    square = False  # whether the columns are labels too
    in_columns = False  # whether it has a column for each label, and not a row


class Classifier(Linear, NamedRows):
    """A linear layer that gives each label a logit, in fp32."""

    def __init__(self, width: int, labels: Sequence[Label]) -> None:
        super().__init__(width, len(labels))
        self.rows = [label_key(label) for label in labels]

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input).float()
