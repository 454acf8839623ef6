"""Corpus BLEU-4, from sacrebleu's own statistics."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

import regex

from maskestra.scoring import Tally

if TYPE_CHECKING:
    from sacrebleu import BLEU

ORDERS = range(4)
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_CHARACTER = regex.compile(rf"[{UNSPACED}]\p{{M}}*")


@cache
def _scorer() -> "BLEU":
    from sacrebleu import BLEU  # prediction never scores, and starts sooner without it

    return BLEU(lowercase=True, effective_order=True)


def _spaced(text: str) -> str:
    """Scripts without spaces are scored by character, or a whole sentence would be one word."""
    return _CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFC", text))


def tally(gold: Iterable[str], predicted: Iterable[str]) -> Tally:
    counts: Tally = Counter()
    for truth, guess in zip(gold, predicted, strict=True):
        score = _scorer().sentence_score(_spaced(guess), [_spaced(truth)])
        counts.update(predicted_length=score.sys_len, gold_length=score.ref_len)
        for order in ORDERS:
            counts["matched", order] += score.counts[order]
            counts["n-grams", order] += score.totals[order]
    return counts


def bleu(counts: Tally) -> float:
    score = _scorer().compute_bleu(
        [counts["matched", order] for order in ORDERS],
        [counts["n-grams", order] for order in ORDERS],
        counts["predicted_length"],
        counts["gold_length"],
        smooth_method="exp",
    )
    return score.score / 100
