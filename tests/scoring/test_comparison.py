import json
from itertools import product
from random import Random

import numpy as np
import pytest
from scipy.stats import permutation_test
from sklearn.metrics import confusion_matrix

import maskestra
from maskestra import InputError, cli
from maskestra.dialogue import checked
from maskestra.scoring import comparison
from maskestra.scoring.comparison import compare
from maskestra.scoring.confusion import draw, matrix_of
from maskestra.scoring.results import score


def results(count, accuracy, seed):
    gold, rng = Random(0), Random(seed)

    def said(n):
        label = gold.choice("aab$")
        guess = label if rng.random() < accuracy else rng.choice("ab$")
        return {"text": str(n), "label": label, "predicted": {"label": {"value": guess}}}

    return list(checked({"utterances": [said(n) for _ in range(6)]} for n in range(count)))


@pytest.mark.parametrize(("count", "tolerance"), [(8, 1e-9), (60, 0.03)])
def test_the_paired_test_is_scipys(count, tolerance):
    first, second = results(count, 0.5, 1), results(count, 0.6, 2)
    right = [[score([d], "").metrics["label/accuracy"] for d in ds] for ds in (first, second)]
    expected = permutation_test(
        right, lambda a, b: np.mean(a - b), permutation_type="samples", rng=0
    )
    found = compare(first, second[::-1])["label/accuracy"]
    assert found.p == pytest.approx(expected.pvalue, abs=tolerance)
    assert found.first - found.second == pytest.approx(expected.statistic)
    assert compare(first, first)["label/macro_f1"].p == 1


def test_each_metric_has_the_p_of_an_enumeration_of_all_swaps():
    first, second = results(6, 0.4, 1), results(6, 0.7, 2)
    gaps = []
    for swaps in product([False, True], repeat=6):
        rows = zip(first, second, swaps, strict=True)
        sides = zip(*((b, a) if swapped else (a, b) for a, b, swapped in rows), strict=True)
        one, other = (score(side, "").metrics for side in sides)
        gaps.append({name: abs(one[name] - other[name]) for name in one})
    found = compare(first, second)
    for name in ("label/accuracy", "label/macro_f1"):
        expected = np.mean([gap[name] >= gaps[0][name] - 1e-12 for gap in gaps])
        assert found[name].p == pytest.approx(expected)
    assert found["label/accuracy"].p != found["label/macro_f1"].p


def test_swapping_in_blocks_gives_about_the_same_p(monkeypatch):
    first, second = results(1000, 0.5, 1), results(1000, 0.51, 2)
    singly = compare(first, second)["label/accuracy"].p
    monkeypatch.setattr(comparison, "MOST_BLOCKS", 400)
    in_blocks = compare(first, second)["label/accuracy"].p
    assert 0.01 < singly < 0.9
    assert in_blocks != singly and in_blocks == pytest.approx(singly, abs=0.05)


def test_one_dialogue_cannot_show_a_difference():
    found = compare(results(1, 0.0, 1), results(1, 1.0, 2))["label/accuracy"]
    assert found.first < found.second and found.p == 1


def test_results_on_other_dialogues_or_labels_are_refused():
    first, second = results(3, 0.5, 1), results(3, 0.5, 2)
    for pair in [(first, second[:2]), (first[:2], second)]:
        with pytest.raises(InputError, match="dialogue 3: the other results lack"):
            compare(*pair)
    del second[1].utterances[0]["label"]
    with pytest.raises(InputError, match="dialogue 2: its gold values"):
        compare(first, second)


def test_the_confusion_matrix_is_scikit_learns():
    said = [u for dialogue in results(20, 0.5, 1) for u in dialogue.utterances]
    names, matrix = matrix_of(score(results(20, 0.5, 1), "").confusions["label"])
    guesses = [u.predicted["label"]["value"] for u in said]
    assert names[0] == "a"
    assert (matrix == confusion_matrix([u["label"] for u in said], guesses, labels=names)).all()


def test_the_command_draws_and_compares(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    maskestra.write(results(30, 0.2, 1), "a.jsonl")
    maskestra.write(results(30, 0.9, 2), "b.jsonl")
    cli.run(["score", "a.jsonl", "--compare", "b.jsonl", "--json"])
    assert json.loads(capsys.readouterr().out)["label/accuracy"]["p"] < 0.001
    cli.run(["score", "a.jsonl", "--confusion", "a.svg"])
    assert ">$</text>" in (tmp_path / "a.svg").read_text()


def test_a_picture_replaces_an_earlier_one_but_not_someones_file(tmp_path):
    path = tmp_path / "matrix.svg"
    for accuracy in (0.2, 0.9):
        draw(score(results(5, accuracy, 1), "").confusions, path)
    confusions = score(results(5, 0.5, 1), "").confusions
    path.write_text("<svg>my drawing</svg>")
    with pytest.raises(InputError, match="--overwrite"):
        draw(confusions, path)
    assert path.read_text() == "<svg>my drawing</svg>"
    draw(confusions, path, overwrite=True)
    assert ">predicted</text>" in path.read_text()


def test_summaries_are_compared_by_the_figures_that_score_gives_them():
    def results(written):
        given = (
            {"utterances": [{"text": str(n)}], "summary": "the loan was paid back in full"}
            for n in range(5)
        )
        return [*checked(d | {"predicted": {"summary": written}} for d in given)]

    sides = results("the loan was paid"), results("the loan was paid back late")
    found = compare(*sides)["summary/bleu4"]
    expected = [score(side, "test").metrics["summary/bleu4"] for side in sides]
    assert [found.first, found.second, found.p] == pytest.approx([*expected, 2 / 2**5])
