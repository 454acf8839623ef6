import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Dropout. On a CPU one random number serves eight elements, so the rate moves in 256ths."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p or input.device.type != "cpu":
            return super().forward(input)
        threshold = min(round(self.p * 256), 255)
        noise = torch.empty(input.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        noise = noise.view(torch.uint8)[: input.numel()].view(input.shape).to(input.dtype)
        return input * noise.ge_(threshold).mul_(256 / (256 - threshold))
