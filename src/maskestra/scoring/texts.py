"""ROUGE from rouge-score and corpus BLEU-4 from sacrebleu, for any script."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

import regex

from maskestra.scoring import Tally, share
from maskestra.scripts import UNSPACED

ORDERS = range(4)
ROUGES = ["rouge1", "rouge2", "rouge3", "rougeL"]
_CHARACTER = regex.compile(rf"[{UNSPACED}]\p{{M}}*")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_PUNCTUATION = regex.compile(r"[\p{P}--[\x00-\x7f]]", regex.V1)  # sacrebleu splits off the rest


def _spaced(text: str) -> str:
    """Scripts without spaces are scored by character, or a whole sentence would be one word."""
    return _CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFC", text))


class _Words:
    """rouge-score's own tokenizer, but for all letters instead of a to z."""

    def tokenize(self, text: str) -> list[str]:
        return _WORD.findall(_spaced(text).lower())


@cache
def _sacrebleu() -> Any:
    from sacrebleu import BLEU  # prediction never scores, and starts sooner without these

    return BLEU(lowercase=True, effective_order=True)


@cache
def _rouge_scorer() -> Any:
    from rouge_score.rouge_scorer import RougeScorer

    return RougeScorer(ROUGES, tokenizer=_Words())


def bleu_tally(gold: Iterable[str], predicted: Iterable[str]) -> Tally:
    """Count the lengths and matching n-grams that corpus BLEU is made from."""
    counts: Tally = Counter()
    for pair in zip(gold, predicted, strict=True):
        truth, guess = (_PUNCTUATION.sub(r" \g<0> ", _spaced(text)) for text in pair)
        score = _sacrebleu().sentence_score(guess, [truth])
        counts.update(predicted_length=score.sys_len, gold_length=score.ref_len)
        for order in ORDERS:
            counts["matched", order] += score.counts[order]
            counts["n-grams", order] += score.totals[order]
    return counts


def bleu(counts: Tally) -> float:
    """Corpus BLEU-4 of a `bleu_tally`, as a fraction."""
    score = _sacrebleu().compute_bleu(
        [counts["matched", order] for order in ORDERS],
        [counts["n-grams", order] for order in ORDERS],
        round(counts["predicted_length"]),  # a paired test sums them as floats
        round(counts["gold_length"]),
        smooth_method="exp",
    )
    return score.score / 100


def summary_tally(gold: list[str], predicted: list[str]) -> Tally:
    """Count what BLEU needs, sum each summary's ROUGE, and note which summaries were written."""
    counts = bleu_tally(gold, predicted)
    for truth, guess in zip(gold, predicted, strict=True):
        for name, rouge in _rouge_scorer().score(truth, guess).items():
            counts[name] += rouge.fmeasure
        counts["summaries"] += 1
        counts["written", guess] += 1
    return counts


def holds_text(key: object) -> bool:
    """Whether this key of a tally has a written summary in it."""
    return isinstance(key, tuple) and key[0] == "written"


def summary_metrics(counts: Tally) -> dict[str, float]:
    """ROUGE is the mean F1. `distinct` is the share of different answers, which shows collapse."""
    distinct = sum(map(holds_text, counts))
    rouges = {name: share(counts[name], counts["summaries"]) for name in ROUGES}
    return {**rouges, "bleu4": bleu(counts), "distinct": share(distinct, counts["summaries"])}
