"""The few-label race draws its labels fairly, and its page shows what its table holds."""

import numpy as np
import pandas as pd
import pytest
from few_labels import draws, judging, report
from talk import calls

import maskestra


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A file outside the catalogue, in which only the agents have labels."""
    dialogues = calls(40, 0, size=200, labels=None)
    for number, utterance in enumerate(u for one in dialogues for u in one["utterances"]):
        if utterance["role"] == "agent":
            utterance["act"] = str(number % 3)
    path = tmp_path_factory.mktemp("race") / "calls.jsonl"
    maskestra.write(dialogues, path)
    return str(path)


@pytest.mark.parametrize("way", draws.WAYS)
def test_a_draw_has_just_its_labels_and_none_of_the_tests_dialogues(corpus, way):
    training = draws.training_of(draws.Draw(corpus, 300, way, 1))
    assert sum(len(one.utterances) for one in training) == 3000
    assert sum(map(draws.count_labels, training)) == 300
    assert {key for one in training for u in one.utterances for key in u} == {
        *("speaker", "role", "text", "label")
    }
    assert not {one.id for one in training} & {one.id for one in draws.test_of(corpus)}

    has_label = ["label" in u for one in training for u in one.utterances if u.role == "agent"]
    runs = np.count_nonzero(np.diff(has_label, prepend=False) & has_label)
    assert runs < 12 if way == "stretches" else runs > 200


def test_the_judges_kappa_by_hand():
    assert judging.kappa(list("aabb"), list("abbb")) == pytest.approx(50)
    gold, predicted = [["x"], ["x", "y"], [], []], [["x"], ["x", "y"], ["x"], []]
    assert judging.kappa(gold, predicted) == pytest.approx((50 + 100) / 2)


def test_the_page_is_what_make_results_draws():
    page, rows = report.PAGE.read_text("utf-8"), pd.read_csv(report.TABLE)
    assert report.filled(page, rows) == page
    assert report.filled(page, rows.assign(kappa=rows.kappa / 2)) != page
