"""The dropout layer."""

from torch import Tensor, nn

from maskestra.kernels.dropout import dropout


class Dropout(nn.Dropout):
    """torch's dropout layer, on a quicker kernel."""

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training else input
