"""Link F1, micro-averaged over all gold links, whether or not a candidate could reach them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from maskestra.dialogue import Label, label_key
from maskestra.scoring import Tally, labels, share

Arc = tuple[int, int, Label | None]  # source, target, relation


def tally(gold: Iterable[Arc], predicted: Iterable[Arc], units: int) -> Tally:
    """Count the links into `units` utterances. A pair with two relations is one link."""
    true = _by_pair(gold)
    guessed = _by_pair(predicted)
    counts: Tally = Counter(
        gold=len(true), predicted=len(guessed), right=len(true.keys() & guessed.keys())
    )

    # Some published scorers also link each unit without a parent to a dummy root.
    gold_children = {target for _, target in true}
    predicted_children = {target for _, target in guessed}
    counts["gold roots"] = units - len(gold_children)
    counts["predicted roots"] = units - len(predicted_children)
    counts["right roots"] = units - len(gold_children | predicted_children)

    # A link's relation is right if it is one of the gold link's.
    for pair, relations in true.items():
        shared = relations.keys() & guessed.get(pair, {}).keys()
        if shared:
            counts["hit", relations[min(shared)]] += 1
            del guessed[pair]
        elif relations:
            counts["missed", _first(relations)] += 1
    for relations in guessed.values():
        if relations:
            counts["false", _first(relations)] += 1
    return counts


def candidate_tally(gold: Iterable[Arc], predicted: Iterable[Arc], pairs: Iterable[Arc]) -> Tally:
    """Count the candidates and the wrong ones, for the accuracy that Badene et al. report."""
    candidates = _by_pair(pairs).keys()
    disputed = _by_pair(gold).keys() ^ _by_pair(predicted).keys()
    return Counter({"candidates": len(candidates), "wrong candidates": len(disputed & candidates)})


def metrics(counts: Tally) -> dict[str, float]:
    """The metrics of a tally of links. An empty one gives every name that a head can report."""
    right = counts["right"]
    links = counts["gold"] + counts["predicted"]
    roots = counts["gold roots"] + counts["predicted roots"]
    figures = {
        "precision": share(right, counts["predicted"]),
        "recall": share(right, counts["gold"]),
        "f1": share(2 * right, links),
        "f1_with_root": share(2 * (right + counts["right roots"]), links + roots),
    }
    relations = labels.pooled(counts)
    both_have_relations = relations["hit"] or (relations["missed"] and relations["false"])
    if not counts or both_have_relations:
        figures["relation_f1"] = share(2 * relations["hit"], links)
    if not counts or counts["candidates"]:
        figures["accuracy"] = 1 - share(counts["wrong candidates"], counts["candidates"])
    return figures


def per_relation(counts: Tally) -> dict[str, dict[str, Any]]:
    """Precision, recall, F1 and support of each relation, if both sides name relations."""
    return labels.per_label(counts) if "relation_f1" in metrics(counts) else {}


def _first(relations: dict[str, str]) -> str:
    return next(iter(relations.values()))


def _by_pair(links: Iterable[Arc]) -> dict[tuple[int, int], dict[str, str]]:
    """The relations of each linked pair: their spellings, by their `label_key`."""
    pairs: dict[tuple[int, int], dict[str, str]] = {}
    for source, target, relation in links:
        names = pairs.setdefault((source, target), {})
        if relation is not None:
            names[label_key(relation)] = str(relation)
    return pairs
