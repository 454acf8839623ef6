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
        drawn = _draw_labels(targets)
        all_labels = torch.arange(emissions.shape[1], device=drawn.device)
        ruled_out = (drawn != all_labels) & known[:, None]
        constrained = emissions.masked_fill(ruled_out, -torch.inf)
        # One scan sums over all paths, and over those that agree with the known labels.
        both = torch.stack([emissions, constrained], 1)
        _, log_scales = self._scan(both, sequences, backwards=False)
        of_all_paths, of_agreeing_paths = log_scales[:, 0], log_scales[:, 1]
        return (of_all_paths - of_agreeing_paths).sum()

    def marginals(self, emissions: Tensor, sequences: Ragged) -> Tensor:
        """(positions, labels): each label's probability, over all paths."""
        from_before, _ = self._scan(emissions, sequences, backwards=False)
        from_after, _ = self._scan(emissions, sequences, backwards=True)
        return (from_before.log() + emissions + from_after.log()).softmax(1)

    def _scan(self, emissions: Tensor, sequences: Ragged, backwards: bool) -> tuple[Tensor, Tensor]:
        """One pass of the forward-backward algorithm.

        Returns the message that reaches each position, and log scales that sum to log Z.
        """
        order, inverse = _time_order(sequences, backwards)
        with without_autocast(emissions):
            emissions = emissions.to(self.transitions.dtype)[order]
            peaks = emissions.detach().amax(-1, keepdim=True)
            transitions = self.transitions.T if backwards else self.transitions
            transition_weights = transitions.exp()
            potentials = (emissions - peaks).exp()

            messages, scales = [], []
            belief = None
            for potential in potentials.split(sequences.steps):
                if belief is None:
                    message = torch.ones_like(potential)
                else:
                    running = len(potential)  # the sequences that have ended come last
                    message = belief[:running] @ transition_weights
                unscaled = message * potential
                scale = unscaled.sum(-1, keepdim=True)
                belief = unscaled / scale
                messages.append(message)
                scales.append(scale)

            by_position = torch.cat(messages)[inverse]
            log_scales = torch.cat(scales).log() + peaks
            return by_position, log_scales[..., 0]

    @torch.no_grad()
    def decode(self, emissions: Tensor, sequences: Ragged) -> Tensor:
        """(positions,): the labels of each sequence's best path (Viterbi)."""
        order, inverse = _time_order(sequences, backwards=False)
        emissions = emissions.to(self.transitions.dtype)[order]
        best = list(emissions.split(sequences.steps))  # by step: the best score of each label
        backpointers = []
        for step in range(1, len(best)):
            running = len(best[step])
            extended = best[step - 1][:running, :, None] + self.transitions
            scores, previous_labels = extended.max(1)
            peaks = scores.amax(1, keepdim=True)
            best[step] = best[step] + scores - peaks  # no drift on a long path
            backpointers.append(previous_labels)

        path = [scores.argmax(1) for scores in best]  # already right wherever a sequence ends
        for step in reversed(range(1, len(best))):
            labels = path[step]
            previous_labels = backpointers[step - 1].gather(1, labels[:, None])
            path[step - 1][: len(labels)] = previous_labels[:, 0]
        return torch.cat(path)[inverse]


def _draw_labels(probabilities: Tensor) -> Tensor:
    """(positions, 1): a label drawn from each row, as the winner of an exponential race."""
    waits = torch.empty_like(probabilities).exponential_().clamp(min=1e-20)
    return (probabilities / waits).argmax(1, keepdim=True)


def _time_order(sequences: Ragged, backwards: bool) -> tuple[Tensor, Tensor]:
    """The positions in order of time step, in one direction, and that order's inverse."""
    orders, inverses = sequences.by_time
    direction = 1 if backwards else 0
    return orders[direction], inverses[direction]
