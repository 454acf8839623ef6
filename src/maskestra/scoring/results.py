"""Score predictions against the gold values beside them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from maskestra.dialogue import Dialogue, Label, Link, labels_in
from maskestra.errors import InputError, listed
from maskestra.scoring import Tally, labels, links, texts

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, float]
    per_label: dict[str, dict[str, dict[str, Any]]]  # by field, then by label


def score(dialogues: Iterable[Dialogue], source: str) -> Scores:
    """Tags are named by their field. An item without a gold value is not scored."""
    tallies: dict[str, Tally] = defaultdict(Counter)  # of tags
    references: Tally = Counter()
    summaries: Tally = Counter()
    attached: Tally = Counter()
    predicted: set[str] = set()
    labelled: Counter[str] = Counter()

    def add_tag(field: str, value: Any, prediction: Any) -> None:
        predicted.add(field)
        if (gold := labels_in(value)) is not None:
            tallies[field].update(labels.tally([gold], [_guess(prediction, "value")]))

    for dialogue in dialogues:
        attached.update(link_tally(dialogue))
        try:
            for utterance in dialogue.utterances:
                given = (key for key, value in utterance.items() if value not in (None, ""))
                labelled.update(key for key in given if key not in dialogue.predicted)
                for field, prediction in utterance.predicted.items():
                    add_tag(field, utterance.get(field), prediction)
            for field, prediction in dialogue.predicted.items():
                predicted.add(field)
                if isinstance(prediction, dict) and "value" in prediction:
                    add_tag(field, dialogue.value(field), prediction)
                elif (
                    field in ("references", "summary")
                    and (gold := labels_in(dialogue.value(field))) is not None
                ):
                    if field == "summary":
                        summaries.update(
                            texts.summary_tally([str(gold[0])], [str(prediction or "")])
                        )
                    else:
                        ids = [id for entry in prediction or [] for id in _guess(entry, "id")]
                        references.update(labels.tally([gold], [ids]))
        except InputError as error:
            raise InputError(f"{dialogue.origin}: {error}.") from None

    if not predicted:
        raise InputError(f"{source} holds no predictions. Score the output of maskestra predict.")
    if not (tallies or references or summaries or attached):
        raise InputError(f"{source} has no gold values for {listed(sorted(predicted))}.")
    figures = {field: labels.tag_metrics(counts) for field, counts in tallies.items()}
    for field, counts in tallies.items():
        if (unscored := labelled[field] - counts["items"]) > 0:
            log.warning(f"{unscored} utterances have a gold {field} but no prediction: not scored.")
    if references:
        figures["reference"], tallies["reference"] = labels.set_metrics(references), references
    if summaries:
        figures["summary"] = texts.summary_metrics(summaries)
    tables = {field: labels.per_label(counts) for field, counts in tallies.items()}
    if attached:
        figures["link"] = links.metrics(attached)
        tables |= {"relation": table} if (table := links.per_relation(attached)) else {}
    metrics = {f"{name}/{key}": x for name, own in figures.items() for key, x in own.items()}
    return Scores(metrics, tables)


def link_tally(dialogue: Dialogue) -> Tally:
    """Empty, unless the dialogue has both gold and predicted links."""
    if dialogue.links is None or (predicted := dialogue.predicted_links()) is None:
        return Counter()
    gold, guessed = _arcs(dialogue.links), _arcs(predicted)
    counts = links.tally(gold, guessed, len(dialogue.utterances))
    candidates = _arcs(dialogue.predicted_links("candidates") or [])
    counts.update(links.candidate_tally(gold, guessed, candidates))
    return counts


def _arcs(given: list[Link]) -> list[links.Arc]:
    return [(link.source, link.target, link.relation) for link in given]


def _guess(prediction: Any, key: str) -> list[Label]:
    if not isinstance(prediction, dict) or key not in prediction:
        raise InputError(f'the prediction {prediction!r:.60} has no "{key}"')
    return labels_in(prediction[key]) or []
