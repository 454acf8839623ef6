"""Beam search over a batch of texts, with any decoder."""

import torch
from torch import Tensor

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
    """(texts, most_tokens): the best text, then ABSENT.

    A text scores its log-probability over its length to `length_power`.
    No text is empty or holds a mask, and none repeats a run of `no_repeat` tokens.
    """
    texts, device = len(prompts.seed), prompts.seed.device
    state = decoder.begin(prompts, beams)
    written = torch.full((texts * beams, 1), decoder.start, device=device)
    first_rows = torch.arange(texts, device=device)[:, None] * beams
    totals = torch.full((texts * beams,), -torch.inf, device=device).index_fill_(
        0, first_rows[:, 0], 0
    )
    lengths = torch.zeros_like(totals)
    ended = torch.zeros_like(totals, dtype=torch.bool)

    for step in range(most_tokens):
        scores = decoder.step(state, written[:, -1]).float().log_softmax(1)
        scores[:, decoder.mask] = -torch.inf
        if step == 0:
            scores[:, decoder.end] = -torch.inf
        if 0 < no_repeat <= step:
            runs = written[:, 1:].unfold(1, no_repeat, 1)
            again = (runs[..., :-1] == written[:, None, step + 2 - no_repeat :]).all(2)
            scores.scatter_(1, torch.where(again, runs[..., -1], decoder.mask), -torch.inf)
        scores, tokens = scores.topk(min(beams, scores.shape[1]))
        # A beam that has ended goes on as it is, once.
        scores[ended], tokens[ended] = -torch.inf, decoder.end
        scores[ended, 0] = 0

        scores, lengths = scores + totals[:, None], lengths + ~ended
        best = (scores / lengths[:, None] ** length_power).view(texts, -1).topk(beams).indices
        rows = (first_rows + best // scores.shape[1]).flatten()
        totals, tokens = (x.view(texts, -1).gather(1, best).flatten() for x in (scores, tokens))
        written, lengths = torch.cat([written[rows], tokens[:, None]], 1), lengths[rows]
        ended = (tokens == decoder.end) | totals.isinf()
        if ended.all():
            break
        decoder.reorder(state, rows)

    winners = written[first_rows[:, 0], 1:]
    winners = winners.masked_fill(winners == decoder.end, ABSENT)
    return torch.nn.functional.pad(winners, (0, most_tokens - winners.shape[1]), value=ABSENT)
