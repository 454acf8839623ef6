"""κ for the race, from scikit-learn and not from the code that is being judged."""

import numpy as np
from sklearn.metrics import cohen_kappa_score
from sklearn.preprocessing import MultiLabelBinarizer

RESAMPLES = 1000


def gold_of(dialogues):
    return [u["label"] for dialogue in dialogues for u in dialogue.utterances if "label" in u]


def predictions_of(results, dialogues):
    """The predictions for the dialogues' labelled utterances. A missing one is wrong."""
    return [
        predicted.predicted.get("label", {}).get("value", "")
        for result, dialogue in zip(results, dialogues, strict=True)
        for predicted, utterance in zip(result.utterances, dialogue.utterances, strict=True)
        if "label" in utterance
    ]


def _indicators(gold, predicted):
    """(items, labels) of each side."""
    lists = [label if isinstance(label, list) else [label] for label in (*gold, *predicted)]
    both = MultiLabelBinarizer().fit_transform(lists)
    return both[: len(gold)], both[len(gold) :]


def kappa(gold, predicted):
    """Cohen's κ x 100. With several labels an utterance, it is the mean of each label's."""
    if not isinstance(gold[0], list):
        return 100 * cohen_kappa_score(gold, predicted)
    columns = zip(*(side.T for side in _indicators(gold, predicted)), strict=True)
    return 100 * np.mean([cohen_kappa_score(*pair) for pair in columns])


def bootstrap_width(results):
    """The width of a plain 95% bootstrap interval of κ x 100, by dialogue."""
    gold = gold_of(results)
    true, guessed = _indicators(gold, predictions_of(results, results))
    owner = np.repeat(range(len(results)), [len(gold_of([result])) for result in results])
    shares = np.full(len(results), 1 / len(results))
    weights = np.random.default_rng(0).multinomial(len(results), shares, RESAMPLES)[:, owner]
    weights = weights / weights.sum(1, keepdims=True)

    hits, truths, guesses = (weights @ side for side in (true * guessed, true, guessed))
    gained = hits - truths * guesses
    if isinstance(gold[0], list):
        possible = (truths + guesses) / 2 - truths * guesses
        each = np.divide(gained, possible, out=np.full_like(gained, np.nan), where=possible > 0)
        kappas = np.nanmean(each, 1)
    else:
        kappas = gained.sum(1) / np.maximum(1 - (truths * guesses).sum(1), 1e-9)
    return 100 * np.ptp(np.nanquantile(kappas, [0.025, 0.975]))
