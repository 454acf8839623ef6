"""A linear classifier over blocks of features."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from maskestra.dialogue import Label, label_key
from maskestra.layers.features.blocks import Features, product
from maskestra.layers.linear import NamedRows


class FeatureClassifier(NamedRows):
    """Gives each label a logit. Each block of features has a weight matrix, (width, labels)."""

    in_columns = True
    leaning: Tensor  # (labels,): added to the logits to choose a label, but not for probabilities

    def __init__(self, widths: Mapping[str, int], labels: Sequence[Label]) -> None:
        super().__init__()
        self.rows = [label_key(label) for label in labels]
        for name, width in widths.items():
            self.register_parameter(name, nn.Parameter(torch.zeros(width, len(labels))))
        self.bias = nn.Parameter(torch.zeros(len(labels)))
        self.register_buffer("leaning", torch.zeros(len(labels)))

    def forward(self, features: Features) -> Tensor:
        """(items, labels)."""
        products = (product(block, self.get_parameter(name)) for name, block in features.items())
        return sum(products, self.bias)
