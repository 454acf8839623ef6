"""Beam search over a batch of texts, with any decoder."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from maskestra.data.schema import ABSENT
from maskestra.layers.decoders.base import Decoder, Prompts


@torch.no_grad()
def beam_search(
    decoder: Decoder,
    prompts: Prompts,
    beams: int,
    most_tokens: int,
    no_repeat: int = 0,
    length_power: float = 0.0,
) -> Tensor:
    """(texts, most_tokens): the tokens of each best text, followed by ABSENT.

    A text's score is its log-probability, divided by its length to the power `length_power`.
    No text is empty or holds a mask, and none repeats a run of `no_repeat` tokens.
    """
    texts = len(prompts.seed)
    device = prompts.seed.device
    state = decoder.begin(prompts, beams)

    # There is a row for each beam, text after text. At first only each text's first beam is live.
    first_rows = torch.arange(texts, device=device) * beams
    written = torch.full((texts * beams, 1), decoder.start, device=device)
    totals = torch.full((texts * beams,), -torch.inf, device=device)  # log-probabilities
    totals.index_fill_(0, first_rows, 0)
    lengths = torch.zeros_like(totals)
    ended = torch.zeros_like(totals, dtype=torch.bool)

    for _ in range(most_tokens):
        scores = decoder.step(state, written[:, -1]).float().log_softmax(1)
        _forbid(scores, written[:, 1:], decoder, no_repeat)

        # Each beam offers its best next tokens. One that has ended offers only itself.
        offers = min(beams, scores.shape[1])
        scores, tokens = scores.topk(offers)
        scores[ended] = -torch.inf
        scores[ended, 0] = 0
        tokens[ended] = decoder.end
        offered_totals = scores + totals[:, None]
        lengths = torch.where(ended, lengths, lengths + 1)

        # Each text keeps its best offers.
        normalised = offered_totals / lengths[:, None] ** length_power
        best = normalised.view(texts, -1).topk(beams).indices  # (texts, beams)
        rows = (first_rows[:, None] + best // offers).flatten()
        totals = offered_totals.view(texts, -1).gather(1, best).flatten()
        tokens = tokens.view(texts, -1).gather(1, best).flatten()
        written = torch.cat([written[rows], tokens[:, None]], 1)
        lengths = lengths[rows]
        ended = (tokens == decoder.end) | totals.isinf()
        if ended.all():
            break
        decoder.reorder(state, rows)

    winners = written[first_rows, 1:]
    winners = winners.masked_fill(winners == decoder.end, ABSENT)
    return pad(winners, (0, most_tokens - winners.shape[1]), value=ABSENT)


def _forbid(scores: Tensor, written: Tensor, decoder: Decoder, no_repeat: int) -> None:
    """Rule out, in place, the tokens that may not follow what each beam has written."""
    length = written.shape[1]
    scores[:, decoder.mask] = -torch.inf
    if length == 0:
        scores[:, decoder.end] = -torch.inf
    if 0 < no_repeat <= length:
        runs = written.unfold(1, no_repeat, 1)  # (rows, runs, no_repeat)
        latest = written[:, None, length + 1 - no_repeat :]
        would_repeat = (runs[..., :-1] == latest).all(2)
        # The other runs name the mask, which is ruled out anyway.
        forbidden = torch.where(would_repeat, runs[..., -1], decoder.mask)
        scores.scatter_(1, forbidden, -torch.inf)
