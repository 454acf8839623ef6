"""Score predictions against the gold values beside them.

This is the one evaluation: validation, `test`, `score` and studies all tally dialogues here.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from maskestra.dialogue import Dialogue, Label, Link, labels_in
from maskestra.errors import InputError, listed
from maskestra.formats.tables.cells import split
from maskestra.scoring import Tally, labels, links, texts
from maskestra.scoring.gold import SOFTWARE_MARKERS, is_coded, marker_error, without_markers
from maskestra.scoring.intervals import Sample
from maskestra.scoring.seen import SeenCounts

log = logging.getLogger(__name__)

Tallies = dict[tuple[str, str], Tally]  # by kind and name
Tagged = dict[str, labels.Items]  # by field
METRICS: dict[str, Callable[[Tally], dict[str, float]]] = {
    "tag": labels.tag_metrics,
    "reference": labels.set_metrics,
    "summary": texts.summary_metrics,
    "link": links.metrics,
}


@dataclass(frozen=True)
class Scores:
    """How good some results are."""

    metrics: dict[str, float]
    per_label: dict[str, dict[str, dict[str, Any]]]  # by field, then by label
    confusions: dict[str, Tally]  # by field: how often each gold label got each prediction
    items: dict[str, int]  # by field of tags: how many utterances or dialogues were scored


def score(dialogues: Iterable[Dialogue], source: str) -> Scores:
    """Score every item that has a prediction and a gold value that the model was not trained on.

    Tags are named by their field. `source` names the results in messages.
    """
    tallies: Tallies = defaultdict(Counter)
    confusions: dict[str, Tally] = defaultdict(Counter)
    samples: dict[str, Sample] = defaultdict(Sample)
    scored_dialogues = 0
    seen = SeenCounts()
    predicted: set[str] = set()
    unpredicted: Counter[str] = Counter()
    for dialogue in dialogues:
        tagged = _tagged(dialogue, seen)
        own = _tallies(dialogue, tagged, seen)
        _add(tallies, own)
        for field, items in tagged.items():
            samples[field].add(scored_dialogues, items)
            confusions[field].update(single_labels(items))
        scored_dialogues += bool(own)
        predicted.update(dialogue.predicted, *(u.predicted for u in dialogue.utterances))
        unpredicted.update(_without_prediction(dialogue))

    if not predicted:
        raise InputError(f"{source} holds no predictions. Score the output of maskestra predict.")
    if not tallies and seen.left_out:
        raise InputError(
            f"{source}: the model was trained on all {sum(seen.left_out.values()):,} gold labels, "
            "so they are left out and nothing can be scored. Predict on other labelled dialogues."
        )
    if not tallies:
        fields = sorted(key for key in predicted if not key.endswith("_seen"))
        raise InputError(f"{source} has no gold values for {listed(fields)}.")
    seen.report(source)

    metrics: dict[str, float] = {}
    tables = {}
    for (kind, name), counts in tallies.items():
        metrics |= metrics_of({(kind, name): counts})
        if kind == "tag":
            metrics |= {f"{name}/{end}": value for end, value in samples[name].interval().items()}
        if kind == "tag" and unpredicted[name]:
            log.warning(
                f"{unpredicted[name]} utterances have a gold {name} but no prediction: not scored."
            )
        if kind in ("tag", "reference"):
            tables[name] = labels.per_label(counts)
        elif kind == "link" and links.per_relation(counts):
            tables["relation"] = links.per_relation(counts)
    drawable = {field: counts for field, counts in confusions.items() if counts}
    sizes = {field: tallies["tag", field]["items"] for field in samples}
    return Scores(metrics, tables, drawable, sizes)


def refuse_markers(scores: Scores, source: str) -> None:
    """Refuse gold labels such as NA that the model never gives, since each counts as a miss."""
    for field, table in scores.per_label.items():
        for label in sorted(SOFTWARE_MARKERS & table.keys()):
            if table[label]["support"] and not table[label]["recall"]:
                raise marker_error(source, field, label)


def tallies_of(dialogue: Dialogue, seen: SeenCounts | None = None) -> Tallies:
    """The counts of one dialogue. What is left out of them is counted in `seen`."""
    seen = seen or SeenCounts()
    return _tallies(dialogue, _tagged(dialogue, seen), seen)


def tags_of(dialogue: Dialogue) -> Tagged:
    """The items that `tallies_of` counts for each field of tags, in their order."""
    return _tagged(dialogue, SeenCounts())


def summed(parts: Iterable[Tallies]) -> Tallies:
    """The counts of several dialogues together."""
    totals: Tallies = defaultdict(Counter)
    for tallies in parts:
        _add(totals, tallies)
    return totals


def metrics_of(tallies: Mapping[tuple[str, str], Tally]) -> dict[str, float]:
    """Every metric that the counts give, as NAME/METRIC."""
    return {
        f"{name}/{metric}": value
        for (kind, name), counts in tallies.items()
        for metric, value in METRICS[kind](counts).items()
    }


def _add(totals: Tallies, tallies: Tallies) -> None:
    for key, counts in tallies.items():
        totals[key].update(counts)


def single_labels(items: labels.Items) -> Iterator[tuple[Label, Label]]:
    """The gold and the predicted label of each item that has exactly one of each."""
    for gold, guess in zip(items.gold, items.predicted, strict=True):
        if len(gold) == len(guess) == 1:
            yield gold[0], guess[0]


def _without_prediction(dialogue: Dialogue) -> Iterator[str]:
    """Each field that an utterance has a value in, and no prediction for."""
    for utterance in dialogue.utterances:
        for key, value in utterance.items():
            predicted = key in utterance.predicted or key in dialogue.predicted
            if not predicted and value not in (None, ""):
                yield key


def _tallies(dialogue: Dialogue, tagged: Tagged, seen: SeenCounts) -> Tallies:
    tallies: Tallies = defaultdict(Counter)
    for field, items in tagged.items():
        tallies["tag", field] = items.tally()
    try:
        found = {"reference": _references(dialogue, seen), "summary": _summary(dialogue, seen)}
    except InputError as error:
        raise InputError(f"{dialogue.origin}: {error}.") from None
    found["link"] = _links(dialogue, seen)
    tallies.update({(kind, kind): counts for kind, counts in found.items() if counts is not None})
    return tallies


def _tagged(dialogue: Dialogue, seen: SeenCounts) -> Tagged:
    """The gold and the predicted labels of each item that can be scored."""
    tagged: Tagged = {}
    try:
        for field, value, prediction in _tag_items(dialogue):
            gold = labels_in(value)
            if gold is None:
                continue
            guess = _guess(prediction, "value")
            several = isinstance(prediction["value"], list)
            if isinstance(value, str) and several:
                gold = labels_in(split(value)) or []  # several, in a column that does not say so
            if seen.admits(field, prediction.get("seen")):
                items = tagged.setdefault(field, labels.Items())
                items.gold.append(gold)
                items.predicted.append(guess)
                items.several |= several
    except InputError as error:
        raise InputError(f"{dialogue.origin}: {error}.") from None
    return tagged


def _tag_items(dialogue: Dialogue) -> Iterator[tuple[str, Any, Any]]:
    """Each tag's field, its gold value read as the model's own were, and its prediction."""
    coded: dict[str, bool] = {}
    for index, utterance in enumerate(dialogue.utterances):
        for field, prediction in utterance.predicted.items():
            value = utterance.get(field)
            settings = prediction if isinstance(prediction, dict) else {}
            missing = settings.get("missing") or ()
            empty = value in (None, "") and (index, field) not in dialogue.source.markers
            if empty and settings.get("blank") is not None:
                if field not in coded:
                    coded[field] = is_coded(dialogue, field, missing)
                value = settings["blank"] if coded[field] else None
            yield field, without_markers(value, missing), prediction
    for field, prediction in dialogue.predicted.items():
        if isinstance(prediction, dict) and "value" in prediction:
            missing = prediction.get("missing") or ()
            yield field, without_markers(dialogue.value(field), missing), prediction


def _references(dialogue: Dialogue, seen: SeenCounts) -> Tally | None:
    predicted = dialogue.predicted
    cited = labels_in(dialogue.references) if "references" in predicted else None
    if cited is None or not seen.admits("references", predicted.get("references_seen")):
        return None
    entries = predicted["references"] or []
    if not isinstance(entries, list):
        raise InputError("the predicted references are not a list")
    return labels.tally([cited], [[id for entry in entries for id in _guess(entry, "id")]])


def _summary(dialogue: Dialogue, seen: SeenCounts) -> Tally | None:
    predicted = dialogue.predicted
    summaries = labels_in(dialogue.value("summary")) if "summary" in predicted else None
    if not summaries or not seen.admits("summary", predicted.get("summary_seen")):
        return None
    return texts.summary_tally([str(summaries[0])], [str(predicted["summary"] or "")])


def _links(dialogue: Dialogue, seen: SeenCounts) -> Tally | None:
    """Only the links into annotated utterances count."""
    made = dialogue.predicted_links() if dialogue.links is not None else None
    if made is None:
        return None
    marks = dialogue.predicted.get("links_seen")
    mark_of = dict(enumerate(marks)) if isinstance(marks, list) else {}
    scored = {n for n in dialogue.links_annotated if seen.admits("links", mark_of.get(n))}
    if not scored:
        return None

    def arcs(given: list[Link] | None) -> list[links.Arc]:
        return [(x.source, x.target, x.relation) for x in given or () if x.target in scored]

    true, guessed = arcs(dialogue.links), arcs(made)
    candidates = arcs(dialogue.predicted_links("candidates"))
    counts = links.tally(true, guessed, len(scored))
    counts.update(links.candidate_tally(true, guessed, candidates))
    return counts


def _guess(prediction: Any, key: str) -> list[Label]:
    if not isinstance(prediction, dict) or key not in prediction:
        raise InputError(f'the prediction {prediction!r:.60} has no "{key}"')
    return labels_in(prediction[key]) or []
