import json

import numpy as np
import pytest
from planted import hearings
from snorkel.labeling import LFAnalysis

import maskestra
from maskestra import InputError, cli
from maskestra.dialogue import copies
from maskestra.scoring.results import score
from maskestra.weak import attacher, rule
from maskestra.weak.attacher import Attacher
from maskestra.weak.decoding import annotate
from maskestra.weak.label_model import KINDS
from maskestra.weak.votes import cast

HEARINGS = hearings(12)
RULES = """
from maskestra.weak import ATTACHED, rule

@rule(relation="question-answer", source=lambda unit: unit["role"] == "judge", nearest=True)
def answers_the_judge(pair):
    return pair.target["role"] != "judge" or None
"""


def without_gold(dialogues):
    return [{key: x for key, x in dialogue.items() if key != "links"} for dialogue in dialogues]


def predictions(dialogues):
    return [dialogue.predicted for dialogue in dialogues]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    maskestra.write(HEARINGS, "gold.jsonl")
    (tmp_path / "mine.py").write_text(RULES)
    return tmp_path


@pytest.mark.parametrize("kind", KINDS)
def test_deleting_the_gold_links_changes_nothing(kind):
    seen, blind = (
        list(maskestra.attach(dialogues, ["chat", "catan"], label_model=kind))
        for dialogues in (HEARINGS, without_gold(HEARINGS))
    )
    assert predictions(seen) == predictions(blind)
    assert [d.links for d in seen] == [d.links for d in HEARINGS]
    assert not any("predicted" in dialogue for dialogue in HEARINGS)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sizes", [[0], [1], [2], [1, 0, 3]])
def test_the_shortest_dialogues(kind, sizes):
    dialogues = [{"utterances": [{"text": "hi"}] * size} for size in sizes]
    found = predictions(maskestra.attach(dialogues, label_model=kind))
    assert [len(p["links"]) for p in found] == [max(size - 1, 0) for size in sizes]
    assert [len(p["candidates"]) for p in found] == [size * (size - 1) // 2 for size in sizes]


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_gives_the_same_links_to_a_dialogue_alone(kind, folder, monkeypatch):
    fitted = Attacher(["catan", "mine.py"], kind, dev=HEARINGS[:3], distance=4)
    together = predictions(fitted.attach(HEARINGS))
    fitted.save("model.json")
    monkeypatch.setattr(attacher, "CHUNK_UTTERANCES", 1)
    again = maskestra.attach(HEARINGS, ["mine.py", "catan"], label_model="model.json")
    assert predictions(again) == together
    with pytest.raises(InputError, match="Missing: answers_the_judge"):
        Attacher(label_model="model.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer format"),
        ({"threshold": "high"}, "not a saved label model.*threshold"),
        ({"rules": ["one"]}, '"accuracies" is damaged'),
        ({"sets": ["mine.py"]}, "fitted with other rules"),  # and that file is not run
    ],
)
def test_a_damaged_label_model_is_refused(folder, change, message):
    cli.run(["attach", "gold.jsonl", "--rules=mine.py", "--rules=chat", "--save=m.json"])
    (folder / "mine.py").write_text("raise SystemExit")
    (folder / "m.json").write_text(json.dumps(json.loads((folder / "m.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        Attacher(label_model="m.json")


def test_the_table_of_rules_agrees_with_snorkels_analysis():
    fitted = Attacher(["chat", "catan"], dev=HEARINGS)
    pairs = [(d, c) for d in fitted.attach(HEARINGS) for c in d.predicted["candidates"]]
    gold = [
        any((x.source, x.target) == (c["source"], c["target"]) for x in d.links) for d, c in pairs
    ]
    votes = cast(fitted.rules, copies(HEARINGS), 10, "act")
    matrix = np.array([-1, 1, 0])[votes.patterns[votes.cells[votes.valid]]]
    analysis, rows = LFAnalysis(matrix), fitted.table()
    for name in ("coverage", "overlaps", "conflicts"):
        theirs = getattr(analysis, f"lf_{name.removesuffix('s')}s")()
        assert [row[name] for row in rows] == pytest.approx(theirs)
    for row, column in zip(rows, matrix.T, strict=True):
        outcomes = [(1, True), (0, False), (1, False), (0, True)]
        counts = [((column == vote) & (np.array(gold) == truth)).sum() for vote, truth in outcomes]
        assert [row[k] for k in ("true pos", "true neg", "false pos", "false neg")] == counts


def test_explain_names_the_rules_behind_links_and_misses(folder, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    said = [{"role": role, "text": "[red]so"} for role in ("judge", "clerk", "clerk", "judge")]
    gold = [{"source": 0, "target": target} for target in (1, 2, 3)]
    maskestra.write([{"utterances": said, "links": gold}], "one.jsonl")
    cli.run(["attach", "one.jsonl", "--rules", "mine.py", "--explain"])
    printed = capsys.readouterr()
    links = json.loads(printed.out)["predicted"]["links"]
    assert [link["for"] for link in links] == [["answers_the_judge"]] * 2 + [[]]
    assert [printed.err.count(word) for word in ("right", "wrong", "missed", "[red]")] == [
        2,
        1,
        1,
        4,
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rules=chats", "neither a .py file nor one of chat, catan"),
        ("--label-model=snorkle", "neither a file nor one of rivals"),
        ("--distance=0", "--distance must be"),
        ("--threshold=50", "--threshold must be"),
        ("--dev=raw.jsonl", "no gold links"),
        ("--dev=raw.jsonl --out=raw.jsonl", "also an input"),
        ("--rules=mine.py --save=mine.py", "also an input"),
        ("--save=new.jsonl --out=new.jsonl", "also an input"),
    ],
)
def test_mistakes_get_one_message(folder, flags, message):
    maskestra.write(without_gold(HEARINGS), "raw.jsonl")
    with pytest.raises(InputError, match=message):
        cli.run(["attach", "gold.jsonl", *flags.split()])


@pytest.mark.parametrize(
    "settings",
    [
        {"threshold": "x"},
        {"threshold": True},
        {"threshold": float("nan")},
        {"distance": "3"},
        {"distance": 2.5},
        {"distance": 0},
        {"decoding": ""},
        {"decoding": ["pairs"]},
        {"acts": ["act"]},
        {"label_model": None},
        {"label_model": ["rivals"]},
        {"rules": [["chat"]]},
        {"rules": {"chat": 1}},
        {"rules": []},
        {"dev": 3},
        {"dev": "gold.jsonl"},
        {"dialogues": "gold.jsonl"},
        {"dialogues": None},
        {"dialogues": HEARINGS[0]},
    ],
    ids=lambda settings: str(settings)[:30],
)
def test_a_wrong_argument_is_refused_at_the_call(settings):
    with pytest.raises(InputError):
        maskestra.attach(**{"dialogues": HEARINGS, **settings})


def test_saving_replaces_an_earlier_model_but_not_someones_file(folder):
    command = ["attach", "gold.jsonl", "--save=m.json"]
    cli.run(command)
    cli.run([*command, "--distance=3"])
    assert Attacher(label_model="m.json").distance == 3

    (folder / "m.json").write_text('{"my": "notes"}')
    with pytest.raises(InputError, match="--overwrite"):
        cli.run([*command, "--out=weak.jsonl"])
    fitted = Attacher()
    list(fitted.attach(HEARINGS))
    with pytest.raises(InputError, match="overwrite=True"):
        fitted.save("m.json")
    assert (folder / "m.json").read_text() == '{"my": "notes"}'
    assert not (folder / "weak.jsonl").exists()

    cli.run([*command, "--overwrite"])
    assert Attacher(label_model="m.json").distance == 10


def test_numpys_numbers_are_accepted_and_saved(folder):
    fitted = Attacher(distance=np.int64(3), threshold=np.float32(0.25))
    list(fitted.attach(HEARINGS))
    fitted.save("m.json")
    saved = Attacher(label_model="m.json").model
    assert (saved.distance, saved.threshold) == (3, 0.25)


@pytest.mark.parametrize("kind", ["rivals", "paper"])
def test_only_the_annotated_utterances_of_dev_tune_and_judge(kind):
    """Rules that only look back vote the same on a dialogue's start as on the whole of it."""
    rules = [
        rule(name="judge")(lambda pair: pair.source["role"] == "judge"),
        rule(name="near")(lambda pair: pair.distance == 1 or None),
        rule(name="same")(lambda pair: not pair.same_speaker and None),
    ]
    starts, partly = [], []
    for dialogue in HEARINGS:
        known = [link for link in dialogue.links if link.target < 5]
        starts.append({"utterances": dialogue.utterances[:5], "links": known})
        partly.append(dialogue | {"links": known, "links_annotated": [*range(5)]})

    def tuned_on(dev):
        fitted = Attacher(rules, kind, dev=dev)
        links = [p["links"] for p in predictions(fitted.attach(HEARINGS))]
        return fitted.model.parameters, fitted.model.threshold, fitted.table(), links

    assert tuned_on(partly) == tuned_on(starts) != tuned_on(HEARINGS)


def test_an_earlier_models_record_of_seen_links_is_replaced():
    size = len(HEARINGS[0].utterances)
    (stale,) = copies([HEARINGS[0] | {"predicted": {"links_seen": ["yes"] * size}}])
    (result,) = maskestra.attach([stale])
    assert result.predicted["links_seen"] == ["no"] * size

    nothing = np.zeros((size, 1))
    annotate(stale, nothing, nothing > 0, nothing, candidates=False)
    assert stale.predicted == {"links": []}


@pytest.mark.parametrize("config", ["badene/weak", "badene/soft"])
def test_the_papers_whole_path(folder, fit, config):
    maskestra.write(without_gold(hearings(40)[12:]), "raw.jsonl")
    cli.run(["attach", "raw.jsonl", "--rules=mine.py", "--label-model=snorkel", "--out=weak.jsonl"])
    flags = ["--data.train=weak.jsonl", "--model.encoder.hidden=16", "--model.learning_rate=0.01"]
    run = fit(config, folder / "run", *flags, "--trainer.precision=32", epochs=3, tiny=False)
    cli.run(["predict", str(run / "model"), "gold.jsonl", "--out=result.jsonl"])
    # Linking every candidate has a precision of 0.16, and this model knows no distances.
    assert score(maskestra.read("result.jsonl"), "").metrics["link/precision"] > 0.2
