"""A linear-chain CRF over ragged sequences."""

import torch
from torch import Tensor, nn

from maskestra.data.ragged import Ragged
from maskestra.kernels.precision import without_autocast
from maskestra.layers.linear import NamedRows


class CRF(NamedRows):
    """A path scores its emissions, (positions, labels), and `transitions[previous, next]`.

    Sums over paths run on rescaled probabilities, so that a step is one matrix product.
    """

    square = True

    def __init__(self, labels: int, names: list[str] | None = None) -> None:
        super().__init__()
        self.rows = names or [str(label) for label in range(labels)]
        self.transitions = nn.Parameter(torch.zeros(labels, labels))

    def loss(self, emissions: Tensor, targets: Tensor, known: Tensor, sequences: Ragged) -> Tensor:
        """The summed negative log-likelihood of the known labels. Any label will do for the others.

        `targets` is (positions, labels) of probabilities. A label is drawn from each row, so that
        on average the loss is the cross-entropy with those probabilities, transitions included.
        """
        race = targets / torch.empty_like(targets).exponential_().clamp(min=1e-20)
        labels = race.argmax(1, keepdim=True)  # the winner of such a race is a fair draw
        every = torch.arange(emissions.shape[1], device=labels.device)
        ruled_out = (labels != every) & known[:, None]
        both = torch.stack([emissions, emissions.masked_fill(ruled_out, -torch.inf)], 1)
        _, totals = self._scan(both, sequences, backwards=False)
        return (totals[:, 0] - totals[:, 1]).sum()

    def marginals(self, emissions: Tensor, sequences: Ragged) -> Tensor:
        """(positions, labels): each label's probability, over all paths."""
        before, after = (self._scan(emissions, sequences, way)[0] for way in (False, True))
        return (before.log() + emissions + after.log()).softmax(1)

    def _scan(self, emissions: Tensor, sequences: Ragged, backwards: bool) -> tuple[Tensor, Tensor]:
        """The message that reaches each position, and log scales that sum to log Z."""
        order, inverse = (index[int(backwards)] for index in sequences.by_time)
        with without_autocast(emissions):
            emissions = emissions.to(self.transitions.dtype)[order]
            peaks = emissions.detach().amax(-1, keepdim=True)
            matrix = (self.transitions.T if backwards else self.transitions).exp()
            messages, scales, belief = [], [], None
            for potentials in (emissions - peaks).exp().split(sequences.steps):
                messages.append(
                    torch.ones_like(potentials)
                    if belief is None
                    else belief[: len(potentials)] @ matrix
                )
                belief = messages[-1] * potentials
                scales.append(belief.sum(-1, keepdim=True))
                belief = belief / scales[-1]
            return torch.cat(messages)[inverse], (torch.cat(scales).log() + peaks)[..., 0]

    @torch.no_grad()
    def decode(self, emissions: Tensor, sequences: Ragged) -> Tensor:
        """(positions,): the labels of each sequence's best path (Viterbi)."""
        order, inverse = (index[0] for index in sequences.by_time)
        best = list(emissions.to(self.transitions.dtype)[order].split(sequences.steps))
        pointers = []
        for t in range(1, len(best)):
            scores, previous = (best[t - 1][: len(best[t]), :, None] + self.transitions).max(1)
            best[t] = best[t] + scores - scores.amax(1, keepdim=True)  # no drift on a long path
            pointers.append(previous)
        path = [scores.argmax(1) for scores in best]  # right wherever a sequence ends
        for t in reversed(range(1, len(best))):
            path[t - 1][: len(path[t])] = pointers[t - 1].gather(1, path[t][:, None])[:, 0]
        return torch.cat(path)[inverse]
