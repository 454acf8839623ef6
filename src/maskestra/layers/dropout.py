import torch
from torch import Tensor, nn
from torch.nn import functional


class Dropout(nn.Module):
    """Dropout. On a CPU one random number serves eight elements, so the rate moves in 256ths."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, rows: Tensor) -> Tensor:
        if not self.training or not self.rate or rows.device.type != "cpu":
            return functional.dropout(rows, self.rate, self.training)
        threshold = min(round(self.rate * 256), 255)
        noise = torch.empty(rows.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        noise = noise.view(torch.uint8)[: rows.numel()].view(rows.shape).to(rows.dtype)
        return rows * noise.ge_(threshold).mul_(256 / (256 - threshold))
