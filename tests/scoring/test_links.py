from random import Random

import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

from maskestra import Dialogue, InputError
from maskestra.scoring.results import score


def scored(size, gold, **predicted):
    raw = {"utterances": [{"text": ""}] * size, "links": gold, "predicted": predicted}
    return score([Dialogue.parse(raw, "here")], "").metrics


@pytest.mark.parametrize("seed", range(10))
def test_link_metrics_are_those_of_the_table_of_all_pairs(seed):
    rng, size = Random(seed), 7
    pairs = [(i, j) for i in range(size) for j in range(size)]
    gold, guess = ({p: rng.choice("ab") for p in rng.sample(pairs, 9)} for _ in range(2))
    guess |= dict(list(gold.items())[:1])

    def links(given):
        return [{"source": i, "target": j, "relation": r} for (i, j), r in given.items()]

    def table(given, cells):
        return [cell in given for cell in cells]

    def roots(given):
        return [all(target != j for _, target in given) for j in range(size)]

    near = [(i, j) for i, j in pairs if 0 < j - i < 3]
    found = scored(size, links(gold) * 2, links=links(guess), candidates=links(dict.fromkeys(near)))
    both, typed = [table(x, pairs) for x in (gold, guess)], [(p, r) for p in pairs for r in "ab"]
    assert found == pytest.approx(
        {
            "link/precision": precision_score(*both),
            "link/recall": recall_score(*both),
            "link/f1": f1_score(*both),
            "link/f1_with_root": f1_score(both[0] + roots(gold), both[1] + roots(guess)),
            "link/relation_f1": f1_score(*(table(x.items(), typed) for x in (gold, guess))),
            "link/accuracy": accuracy_score(table(gold, near), table(guess, near)),
        }
    )


@pytest.mark.parametrize(
    "links", ["0-1", [{"source": 0, "target": 2}], [{"source": 0, "target": 1, "probability": 2}]]
)
def test_damaged_predictions_are_refused(links):
    with pytest.raises(InputError, match="here, predicted links"):
        scored(2, [], links=links)
