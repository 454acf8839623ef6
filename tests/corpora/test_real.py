"""The catalogue against the figures that its corpora's makers publish, and short real runs."""

from collections import Counter

import pytest
from planted import metrics_of

import maskestra
from maskestra.corpora import locate
from maskestra.dialogue import labels_in
from maskestra.files import draw
from maskestra.formats.references import read_references
from maskestra.scoring.results import score

pytestmark = pytest.mark.corpora


def splits(name):
    return [list(maskestra.read(f"{name}:{split}")) for split in ("train", "val", "test")]


@pytest.mark.parametrize(
    ("name", "dialogues", "utterances", "acts"),
    [
        ("swda", [1115, 21, 19], 199_740, 41),
        ("mrda", [51, 12, 12], 108_202, 5),
        ("babi", [6618, 5500, 11117], 350_804, 0),
        ("ami", [98, 20, 20], 109_961, 15),
        ("dialsum", [7024, 400, 400], 73_168, 15),
    ],
)
def test_counts(name, dialogues, utterances, acts):
    found = splits(name)
    everything = [u for split in found for dialogue in split for u in dialogue.utterances]
    assert [len(split) for split in found] == dialogues
    assert len({dialogue.id for split in found for dialogue in split}) == sum(dialogues)
    assert len(everything) == utterances
    assert len({u["act"] for u in everything if "act" in u}) == acts


@pytest.mark.parametrize(
    ("name", "dialogues", "events", "previous"),
    [
        ("stac", [925, 161, 111], 0, 0.567),
        ("molweni", [8771, 500, 500], 0, 0.636),
        ("msdc", [307, 100, 133], 1472, 0.743),
    ],
)
def test_linked_corpora_and_their_previous_unit_baseline(name, dialogues, events, previous):
    found = splits(name)
    assert [len(split) for split in found][1:] == dialogues[1:]
    assert len(found[0]) >= dialogues[0]  # a mirror may hold only part of it
    assert sum(u.event for dialogue in found[2] for u in dialogue.utterances) == events
    assert "question-answer" in {link.relation for d in found[1] for link in d.links}
    for dialogue in found[2]:
        chain = [{"source": j - 1, "target": j} for j in range(1, len(dialogue.utterances))]
        dialogue.add_prediction("links", chain)
    assert score(found[2], name).metrics["link/f1"] == pytest.approx(previous, abs=5e-4)


@pytest.mark.parametrize(("name", "least"), [("stac", 0.66), ("molweni", 0.72)])
def test_the_chat_rules_beat_that_baseline(name, least):
    assert score(maskestra.attach(maskestra.read(f"{name}:val")), name).metrics["link/f1"] > least


@pytest.mark.parametrize(
    ("name", "field", "dialogues", "commonest", "labels"),
    [
        ("talkmoves", "move", 63, ("none", 15_648), 7),
        ("persuasion", "strategy", 300, ("none", 6017 - 3437), 11),
        ("dailydialog", "act", 2000, ("inform", 6659), 4),
        ("casino", "strategy", 1030, ("small-talk", 1054), 9),
    ],
)
def test_the_corpora_of_few_labels(name, field, dialogues, commonest, labels):
    found = [dialogue for split in splits(name) for dialogue in split]
    values = [u[field] for dialogue in found for u in dialogue.utterances if field in u]
    counts = Counter(label for value in values for label in labels_in(value))
    assert len({dialogue.id for dialogue in found}) == len(found) == dialogues
    assert (counts.most_common(1), len(counts)) == ([commonest], labels)


def test_the_default_tagger_has_its_adapter_and_needs_few_labels(tmp_path, caplog):
    """With 300 labels, TF-IDF has a κ of 0.55 here. This downloads the default checkpoint."""
    train, test = (list(maskestra.read(f"dailydialog:{split}")) for split in ("train", "val"))
    overrides = {"model.heads.tag.field": "act"}
    run = maskestra.fit("tag", train=train[:40], test=test[:100], out=tmp_path, overrides=overrides)
    assert "adapter" not in caplog.text
    assert run.metrics["cross_validation"]["tag"]["labels"] < 400
    assert run.metrics["test/tag/kappa"] > 0.6


def test_sgd_cites_services_that_have_texts_and_can_be_held_out_by_id():
    train, val, test = splits("sgd")
    described = {reference.id for reference in read_references(locate("sgd:references"))}
    for split in (train, val, test):
        assert {service for dialogue in split for service in dialogue.references} == described
        assert sum(draw(d.id) < 0.1 for d in split) / len(split) == pytest.approx(0.1, abs=0.03)
    assert len(val) / len(train) == pytest.approx(1 / 8, abs=0.01)
    several = [len(u["act"]) > 1 for dialogue in val for u in dialogue.utterances]
    assert sum(several) / len(several) == pytest.approx(0.25, abs=0.05)


def test_ami_has_four_roles_in_order_of_time_and_a_summary_each():
    for dialogue in maskestra.read("ami:val"):
        starts = [utterance["start"] for utterance in dialogue.utterances]
        assert starts == sorted(starts)
        assert len({utterance.role for utterance in dialogue.utterances}) == 4
        assert len(dialogue.summary.split()) > 20


def test_scotus_is_split_by_case_and_knows_advocates_who_became_justices():
    found = splits("scotus")
    cases = [{dialogue["case"] for dialogue in split} for split in found]
    assert sum(map(len, cases)) == len(set.union(*cases))
    dialogues = [dialogue for split in found for dialogue in split]
    kagan = {
        (dialogue["case"] < "2010", u.role == "justice")
        for dialogue in dialogues
        for u in dialogue.utterances
        if u.speaker == "Elena Kagan"
    }
    assert kagan == {(True, False), (False, True)}
    described = {r.id: r.text for r in read_references(locate("constitution:references"))}
    assert len(described) == 27 and "unreasonable searches" in described["amendment-4"]
    assert {id for dialogue in dialogues for id in dialogue.references} <= described.keys()
    assert 0.15 < sum(bool(dialogue.references) for dialogue in dialogues) / len(dialogues) < 0.35
    assert not any("<" in (dialogue.summary or "") for dialogue in dialogues)


def test_a_small_tagger_beats_the_commonest_act_of_dialsum(fit, tmp_path):
    flags = ["--data.train=dialsum:train", "--data.val=dialsum:val", "--model.heads.tag.field=act"]
    run = fit("tag", tmp_path / "run", *flags, "--model.learning_rate=0.01", epochs=2)
    acts = Counter(u.get("act") for d in maskestra.read("dialsum:val") for u in d.utterances)
    assert metrics_of(run)["val/tag/micro_f1"] > max(acts.values()) / acts.total() + 0.2


def test_all_four_heads_learn_on_sgd(fit, tmp_path):
    flags = ["--data.train=sgd:val", "--data.batch_tokens=1024", "--model.learning_rate=0.01"]
    metrics = metrics_of(fit("wang/pretrain", tmp_path / "run", *flags, epochs=4))
    assert metrics["val/word/accuracy"] > 0.15
    assert metrics["val/role/accuracy"] > 0.9
    assert metrics["val/sentence/loss"] < 5.0
    assert metrics["val/reference/f1"] > 0.2
