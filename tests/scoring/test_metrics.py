from collections import Counter
from random import Random
from statistics import mean

import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from sklearn.metrics import (
    accuracy_score,
    cohen_kappa_score,
    f1_score,
    precision_recall_fscore_support,
)
from sklearn.preprocessing import MultiLabelBinarizer

from maskestra import Dialogue, InputError
from maskestra.scoring import labels, texts
from maskestra.scoring.results import score


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sizes", [[1], [0, 1, 2, 3]], ids=["one", "several"])
def test_label_metrics_summed_over_batches_equal_scikit_learn(seed, sizes):
    rng = Random(seed)
    gold = [rng.sample("abcde", rng.choice(sizes)) for _ in range(60)]
    guess = [g if rng.random() < 0.4 else rng.sample("bcdef", rng.choice(sizes)) for g in gold]
    counts = labels.tally(gold[:25], guess[:25]) + labels.tally(gold[25:], guess[25:])
    binary = MultiLabelBinarizer().fit(gold + guess)
    true, predicted = binary.transform(gold), binary.transform(guess)
    if sizes == [1]:
        kappa = cohen_kappa_score(gold, guess)
    else:
        kappa = mean(map(cohen_kappa_score, true.T, predicted.T))
    assert labels.tag_metrics(counts) == pytest.approx(
        {
            "accuracy": accuracy_score(true, predicted),
            "micro_f1": f1_score(true, predicted, average="micro"),
            "macro_f1": f1_score(true, predicted, average="macro"),
            "kappa": kappa,
        }
    )
    expected = zip(*precision_recall_fscore_support(true, predicted, zero_division=0), strict=True)
    for label, row in zip(binary.classes_, expected, strict=True):
        assert tuple(labels.per_label(counts)[label].values()) == pytest.approx(row)


def test_spellings_of_a_label_are_one_label():
    counts = labels.tally([["Ask "], [1.0], ["é"]], [["ask"], ["1"], ["e\u0301"]])
    assert labels.tag_metrics(counts) == {"accuracy": 1, "micro_f1": 1, "macro_f1": 1, "kappa": 1}


def test_bleu_summed_over_batches_equals_sacrebleu():
    gold = ["the loan was repaid in june .", "who signed the note ?", "no", "Él pagó la mitad"]
    guess = ["the loan was repaid in may .", "who wrote the note ?", "", "él pagó todo"]
    counts = texts.bleu_tally(gold[:1], guess[:1]) + texts.bleu_tally(gold[1:], guess[1:])
    expected = sacrebleu.corpus_bleu(guess, [gold], lowercase=True).score / 100
    assert texts.bleu(counts) == pytest.approx(expected)
    assert texts.bleu(Counter()) == 0


def test_bleu_scores_chinese_by_character():
    gold, guess = ["借款，已经还了一半。"], ["借款，已经还清了！。"]
    expected = sacrebleu.corpus_bleu(guess, [gold], tokenize="zh").score / 100
    assert texts.bleu(texts.bleu_tally(gold, guess)) == pytest.approx(expected)
    assert texts.bleu(texts.bleu_tally(gold, gold)) == pytest.approx(1)


def test_rouge_equals_rouge_score_on_english():
    gold, guess = (
        ["Was the loan repaid in June?", "look and usability"],
        ["was a loan repaid in june", "Usability, look"],
    )
    found = texts.summary_metrics(texts.summary_tally(gold, guess))
    scores = [RougeScorer(texts.ROUGES).score(*pair) for pair in zip(gold, guess, strict=True)]
    for name in texts.ROUGES:
        assert found[name] == pytest.approx(sum(s[name].fmeasure for s in scores) / 2)


@pytest.mark.parametrize(
    ("gold", "guess", "rouge1"),
    [
        ("借款还了", "借款还了", 1),
        ("借款还了", "借款未付", 1 / 2),
        ("côte", "cite", 0),
        ("côte", "cête", 0),
        ("Côte", "co\u0302te", 1),
    ],
)
def test_rouge_is_right_for_chinese_and_accents(gold, guess, rouge1):
    assert texts.summary_metrics(texts.summary_tally([gold], [guess]))["rouge1"] == rouge1


def test_one_answer_for_everything_shows_as_collapse():
    assert texts.summary_metrics(texts.summary_tally(list("abcd"), ["a"] * 4))["distinct"] == 1 / 4


def result(*utterances, **keys):
    return [Dialogue.parse({"utterances": [{"text": "", **u} for u in utterances], **keys}, "r")]


def test_a_result_is_scored_where_it_has_gold_values(caplog):
    ask = {"predicted": {"act": {"value": "ask"}}}
    cited = {"references": ["a", "b"], "predicted": {"references": [{"id": "a"}]}}
    dialogues = result({"act": "ask", **ask}, {"act": "new", **ask}, ask, {"act": "ask"}, **cited)
    metrics = score(dialogues, "r").metrics
    assert metrics.pop("act/kappa_low") < metrics.pop("act/kappa") < metrics.pop("act/kappa_high")
    assert metrics == pytest.approx(
        {"act/accuracy": 1 / 2, "act/micro_f1": 1 / 2, "act/macro_f1": 1 / 3}
        | {"reference/precision": 1, "reference/recall": 1 / 2, "reference/f1": 2 / 3}
    )
    assert "1 utterances have a gold act but no prediction" in caplog.text


@pytest.mark.parametrize(
    ("utterance", "message"),
    [
        ({"act": "ask"}, "no predictions"),
        ({"predicted": {"act": {"value": "ask"}}}, "no gold values for act"),
        ({"act": "ask", "predicted": {"act": "ask"}}, 'has no "value"'),
    ],
)
def test_a_result_with_nothing_to_score_is_refused(utterance, message):
    with pytest.raises(InputError, match=message):
        score(result(utterance), "r")
