"""Score predictions against the gold values beside them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from maskestra.dialogue import Dialogue, Label, Link, labels_in
from maskestra.errors import InputError, listed
from maskestra.scoring import Tally, labels, links, texts

log = logging.getLogger(__name__)

Tallies = dict[tuple[str, str], Tally]  # by kind and name
METRICS: dict[str, Callable[[Tally], dict[str, float]]] = {
    "tag": labels.tag_metrics,
    "reference": labels.set_metrics,
    "summary": texts.summary_metrics,
    "link": links.metrics,
}


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, float]
    per_label: dict[str, dict[str, dict[str, Any]]]  # by field, then by label
    confusions: dict[str, Tally]  # by field: how often each gold label got each prediction


def score(dialogues: Iterable[Dialogue], source: str) -> Scores:
    """Tags are named by their field. An item without a gold value is not scored."""
    tallies: Tallies = defaultdict(Counter)
    confusions: dict[str, Tally] = defaultdict(Counter)
    predicted: set[str] = set()
    labelled: Counter[str] = Counter()
    for dialogue in dialogues:
        _add(tallies, tallies_of(dialogue))
        for field, gold, guess in _tags(dialogue):
            if len(gold) == len(guess) == 1:
                confusions[field][gold[0], guess[0]] += 1
        predicted.update(dialogue.predicted, *(u.predicted for u in dialogue.utterances))
        given = (key for u in dialogue.utterances for key, x in u.items() if x not in (None, ""))
        labelled.update(key for key in given if key not in dialogue.predicted)

    if not predicted:
        raise InputError(f"{source} holds no predictions. Score the output of maskestra predict.")
    if not tallies:
        raise InputError(f"{source} has no gold values for {listed(sorted(predicted))}.")
    tables = {}
    for (kind, name), counts in tallies.items():
        if kind == "tag" and (unscored := labelled[name] - counts["items"]) > 0:
            log.warning(f"{unscored} utterances have a gold {name} but no prediction: not scored.")
        if kind in ("tag", "reference"):
            tables[name] = labels.per_label(counts)
        elif kind == "link" and (table := links.per_relation(counts)):
            tables["relation"] = table
    return Scores(metrics_of(tallies), tables, dict(confusions))


def summed(parts: Iterable[Tallies]) -> Tallies:
    totals: Tallies = defaultdict(Counter)
    for tallies in parts:
        _add(totals, tallies)
    return totals


def _add(totals: Tallies, tallies: Tallies) -> None:
    for key, counts in tallies.items():
        totals[key].update(counts)


def metrics_of(tallies: Mapping[tuple[str, str], Tally]) -> dict[str, float]:
    return {
        f"{name}/{metric}": value
        for (kind, name), counts in tallies.items()
        for metric, value in METRICS[kind](counts).items()
    }


def tallies_of(dialogue: Dialogue) -> Tallies:
    """Of whatever has both a prediction and a gold value."""
    tallies: Tallies = defaultdict(Counter)
    predicted = dialogue.predicted
    try:
        for field, gold, guess in _tags(dialogue):
            tallies["tag", field].update(labels.tally([gold], [guess]))
        if "references" in predicted and (cited := labels_in(dialogue.references)) is not None:
            if not isinstance(entries := predicted["references"] or [], list):
                raise InputError("the predicted references are not a list")
            ids = [id for entry in entries for id in _guess(entry, "id")]
            tallies["reference", "reference"] = labels.tally([cited], [ids])
        if "summary" in predicted and (summaries := labels_in(dialogue.value("summary"))):
            written = str(predicted["summary"] or "")
            tallies["summary", "summary"] = texts.summary_tally([str(summaries[0])], [written])
    except InputError as error:
        raise InputError(f"{dialogue.origin}: {error}.") from None
    if dialogue.links is not None and (made := dialogue.predicted_links()) is not None:
        true, guessed = _arcs(dialogue.links), _arcs(made)
        candidates = _arcs(dialogue.predicted_links("candidates") or [])
        tallies["link", "link"] = links.tally(true, guessed, len(dialogue.utterances))
        tallies["link", "link"].update(links.candidate_tally(true, guessed, candidates))
    return tallies


def _tags(dialogue: Dialogue) -> Iterator[tuple[str, list[Label], list[Label]]]:
    """The field, gold labels and predicted labels of each item that has both."""
    found = [(f, u.get(f), guess) for u in dialogue.utterances for f, guess in u.predicted.items()]
    for field, guess in dialogue.predicted.items():
        if isinstance(guess, dict) and "value" in guess:
            found.append((field, dialogue.value(field), guess))
    for field, value, guess in found:
        if (gold := labels_in(value)) is not None:
            yield field, gold, _guess(guess, "value")


def _arcs(given: list[Link]) -> list[links.Arc]:
    return [(link.source, link.target, link.relation) for link in given]


def _guess(prediction: Any, key: str) -> list[Label]:
    if not isinstance(prediction, dict) or key not in prediction:
        raise InputError(f'the prediction {prediction!r:.60} has no "{key}"')
    return labels_in(prediction[key]) or []
