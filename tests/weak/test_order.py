"""The order in which rules are given changes nothing."""

from random import Random

import pytest
from planted import hearings

import maskestra
from maskestra.weak import rule
from maskestra.weak.attacher import Attacher
from maskestra.weak.label_model import KINDS
from maskestra.weak.sets import gather

HEARINGS = hearings(4)


def random_rule(rng, name):
    """There are few kinds of them, so that many are copies and tie."""
    period = rng.choice([2, 3, 5])
    otherwise = rng.choice([None, False])

    @rule(name=name, relation=rng.choice(["a", "b", "c", None]))
    def votes(pair):
        return (pair.distance + len(pair.target.text)) % period == 0 or otherwise

    return votes


@rule(relation="d")
def reads_the_first_vote(pair):
    earlier = pair.source.parents
    return bool(earlier) and earlier[0].relation == "a"


@pytest.mark.parametrize("kind", KINDS)
def test_of_two_equally_strong_rules_the_first_by_name_gives_the_relation(kind):
    chat = {"utterances": [{"speaker": "Io", "text": text} for text in ("Tea is up.", "Cake too.")]}
    rules = [
        rule(name=name, relation=name)(lambda pair: pair.same_speaker or None)
        for name in ("continuation", "elaboration")
    ]
    for order in (rules, rules[::-1]):
        (result,) = maskestra.attach([chat], order, label_model=kind)
        assert [link.relation for link in result.predicted["links"]] == ["continuation"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_any_permutation_of_the_rules_gives_exactly_the_same_result(kind, named, seed):
    rng = Random(seed)
    rules = [random_rule(rng, f"rule {n}" if named else "namesake") for n in range(9)]
    rules += [reads_the_first_vote, *gather(["chat"])]
    results = []
    for _ in range(3):
        rng.shuffle(rules)
        attacher = Attacher(rules, kind, dev=HEARINGS[:2] if seed else None)
        # Namesakes are numbered as they are given, so their names cannot be compared.
        predicted = [dialogue.predicted for dialogue in attacher.attach(HEARINGS, explain=named)]
        table = attacher.table() if named else None
        results.append((predicted, table, attacher.model.parameters, attacher.model.threshold))
    assert results[0] == results[1] == results[2]
