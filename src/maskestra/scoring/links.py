"""Link F1, micro-averaged over all gold links, whether or not a candidate could reach them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from maskestra.dialogue import Label, label_key
from maskestra.scoring import Tally, labels, share

Arc = tuple[int, int, Label | None]  # source, target, relation


def tally(gold: Iterable[Arc], predicted: Iterable[Arc], units: int) -> Tally:
    """Count the links into `units` utterances. A pair with two relations is one link."""
    true, guessed = _by_pair(gold), _by_pair(predicted)
    counts: Tally = Counter(
        gold=len(true), predicted=len(guessed), right=len(true.keys() & guessed.keys())
    )
    # Other scorers hang each unit without a parent on a dummy root.
    children, adopted = ({target for _, target in links} for links in (true, guessed))
    counts["gold roots"], counts["predicted roots"] = units - len(children), units - len(adopted)
    counts["right roots"] = units - len(children | adopted)
    for pair, relations in true.items():
        shared = relations.keys() & guessed.get(pair, {}).keys()
        if shared:
            counts["hit", relations[min(shared)]] += 1
            del guessed[pair]
        elif relations:
            counts["missed", next(iter(relations.values()))] += 1
    counts.update(("false", next(iter(names.values()))) for names in guessed.values() if names)
    return counts


def candidate_tally(gold: Iterable[Arc], predicted: Iterable[Arc], pairs: Iterable[Arc]) -> Tally:
    """For accuracy over the candidates, which is the measure of Badene et al."""
    candidates = _by_pair(pairs).keys()
    wrong = (_by_pair(gold).keys() ^ _by_pair(predicted).keys()) & candidates
    return Counter({"candidates": len(candidates), "wrong candidates": len(wrong)})


def metrics(counts: Tally) -> dict[str, float]:
    """An empty tally gives every name that a link head can report."""
    right, both = counts["right"], counts["gold"] + counts["predicted"]
    roots = counts["gold roots"] + counts["predicted roots"]
    figures = {
        "precision": share(right, counts["predicted"]),
        "recall": share(right, counts["gold"]),
        "f1": share(2 * right, both),
        "f1_with_root": share(2 * (right + counts["right roots"]), both + roots),
    }
    typed = labels.pooled(counts)
    if not counts or typed["hit"] or (typed["missed"] and typed["false"]):
        figures["relation_f1"] = share(2 * typed["hit"], both)
    if not counts or counts["candidates"]:
        figures["accuracy"] = 1 - share(counts["wrong candidates"], counts["candidates"])
    return figures


def per_relation(counts: Tally) -> dict[str, dict[str, Any]]:
    return labels.per_label(counts) if "relation_f1" in metrics(counts) else {}


def _by_pair(links: Iterable[Arc]) -> dict[tuple[int, int], dict[str, str]]:
    pairs: dict[tuple[int, int], dict[str, str]] = {}
    for source, target, relation in links:
        names = pairs.setdefault((source, target), {})
        if relation is not None:
            names[label_key(relation)] = str(relation)
    return pairs
