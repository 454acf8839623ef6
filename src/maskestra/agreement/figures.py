"""The figures of agreement: for all the coders together, and for each pair."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from maskestra.agreement.coders import Coder
from maskestra.agreement.codings import Codings, Level
from maskestra.scoring import Tally, labels
from maskestra.scoring.alpha import alpha, alpha_of_sets
from maskestra.scoring.intervals import Sample


@dataclass(frozen=True)
class Pair:
    """How far two coders agree. A figure that is undefined is None."""

    coders: list[str]
    items: int  # those that both have labelled
    agreement: float | None = None  # the share of them with the same labels
    kappa: float | None = None
    kappa_low: float | None = None
    kappa_high: float | None = None


@dataclass(frozen=True)
class Agreement:
    """How far all the coders agree. A figure that is undefined is None."""

    coders: list[str]
    fields: list[str]
    level: Level
    items: int  # those that two coders or more have labelled
    agreement: float  # the share of them on which no coder differs
    alpha: float | None
    kappa: float | None  # the mean over the pairs
    pairs: list[Pair]


def agreement_of(codings: Codings) -> Agreement:
    """Measure the agreement."""
    pairs = [_pair(codings, *coders) for coders in combinations(codings.coders, 2)]
    kappas = [pair.kappa for pair in pairs if pair.kappa is not None]
    choices = [item.choices for item in codings.items]
    return Agreement(
        coders=[coder.name for coder in codings.coders],
        fields=list(dict.fromkeys(coder.field for coder in codings.coders)),
        level=codings.level,
        items=len(codings.items),
        agreement=fmean(not item.is_disputed for item in codings.items),
        alpha=alpha_of_sets(choices) if codings.several else alpha(choices),
        kappa=fmean(kappas) if kappas else None,
        pairs=pairs,
    )


def _pair(codings: Codings, first: Coder, second: Coder) -> Pair:
    """Score one coder against the other, as `score` does a model against the gold labels."""
    by_dialogue: dict[int, labels.Items] = defaultdict(labels.Items)
    for item in codings.items:
        if first in item.labels and second in item.labels:
            own = by_dialogue[item.dialogue]
            own.gold.append(item.labels[first])
            own.predicted.append(item.labels[second])
            own.several = codings.several

    counts: Tally = Counter()
    sample = Sample()
    for number, own in enumerate(by_dialogue.values()):
        counts.update(own.tally())
        sample.add(number, own)

    names = [first.name, second.name]
    if not counts:
        return Pair(names, 0)
    agreement = counts["exact"] / counts["items"]
    if not labels.has_kappa(counts):
        return Pair(names, counts["items"], agreement)
    return Pair(names, counts["items"], agreement, labels.kappa(counts), **sample.interval())
