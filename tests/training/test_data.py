import json
import os

import pytest
from planted import echo_dialogues, hearings, metrics_of, prepared

import maskestra
from maskestra import InputError
from maskestra.data.schema import Field
from maskestra.formats.references import Reference, write_references
from maskestra.heads import RoleHead, WordHead
from maskestra.scoring.results import score
from maskestra.training.config import Source
from maskestra.training.splits import holdout


@pytest.fixture
def file(tmp_path):
    def write(dialogues, name="data"):
        maskestra.write(dialogues, tmp_path / f"{name}.jsonl")
        return str(tmp_path / f"{name}.jsonl")

    return write


def held_out(data, dialogues):
    return {
        d["id"]
        for d, held in zip(dialogues, data.split.chosen["val"][0].dialogues, strict=True)
        if held
    }


def said(*pairs, **keys):
    return {"utterances": [{"text": text, "label": label} for text, label in pairs], **keys}


def test_the_split_survives_added_and_reordered_data(file):
    few, many = list(echo_dialogues(100, 0)), list(echo_dialogues(300, 0))[::-1]
    before, after = (held_out(prepared(file(d))[1], d) for d in (few, many))
    assert before == after & {dialogue["id"] for dialogue in few}
    assert 15 < len(after) < 45


def test_a_held_out_test_split_is_apart_and_the_same_for_pretraining(file):
    dialogues = list(echo_dialogues(100, 0))
    for utterance in (u for dialogue in dialogues[10:] for u in dialogue["utterances"]):
        del utterance["label"]
    tagging, pretraining = (
        {
            split: own[0].dialogues
            for split, own in prepared(file(dialogues), heads, test_holdout=0.4)[
                1
            ].split.chosen.items()
        }
        for heads in (None, {"word": WordHead()})
    )
    assert (tagging["test"] == pretraining["test"]).all() and 25 < tagging["test"].sum() < 55
    assert (sum(tagging.values()) == 1).all() and (sum(pretraining.values()) == 1).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_fraction_of_the_labelled_dialogues_serves_training_and_validation(file, seed):
    path = file([said((f"hello {n}", "ab"[n % 2] if n < 40 else None)) for n in range(100)])
    sides = prepared(path, fraction=0.25, seed=seed)[1].split.chosen
    assert [own[0].dialogues[:40].sum() for own in sides.values()] == [8, 2]


def test_groups_are_held_out_together(file):
    dialogues = [{**d, "case": n % 20} for n, d in enumerate(echo_dialogues(100, 0))]
    held = held_out(prepared(file(dialogues), group_by="case")[1], dialogues)
    cases = {d["case"] for d in dialogues if d["id"] in held}
    assert len(held) == 5 * len(cases) > 0


def test_two_labelled_dialogues_among_many_go_one_to_each_side(file):
    unlabelled = [said(("hi", None), id=n) for n in range(50)]
    _, data = prepared(
        file([*unlabelled, said(("a", "x"), ("b", "y")), said(("c", "x"), ("d", "y"))])
    )
    assert [len(data.mixes[split].corpora[0]) for split in ("train", "val")] == [1, 1]
    with pytest.raises(InputError, match=r"--data\.val"):
        prepared(file([*unlabelled, said(("a", "x"))]))


def test_the_tokenizer_and_labels_know_nothing_of_held_out_dialogues(file):
    dialogues = list(echo_dialogues(50, 0))
    network, data = prepared(file(dialogues), holdout=0.2)  # the default would count the new labels
    for dialogue in dialogues:
        if dialogue["id"] in held_out(data, dialogues):
            dialogue["utterances"] += [{"text": "", "label": "new", "role": "new"}]
            dialogue["utterances"][0]["text"] += " ?!" * 50  # no letters, so it stays the same one
    again, _ = prepared(file(dialogues), holdout=0.2)
    assert again.recipe.tokenizer.json == network.recipe.tokenizer.json
    assert again.recipe.schema == network.recipe.schema


def test_a_changed_file_of_the_same_size_and_date_is_read_again(file):
    def contents(path):
        network, data = prepared(path, val=file([said(("other", "z"))], "val"))
        tokens = data.mixes["train"].corpora[0].words.tokens.tolist()
        return network.recipe.tokenizer.decode([tokens]), network.recipe.schema[
            Field("label")
        ].names

    path = file([said(("cat", "x"), ("", "z"))])
    old = os.stat(path)  # noqa: PTH116
    assert contents(path) == (["cat"], ("x", "z"))
    os.utime(file([said(("dog", "y"), ("", "z"))]), ns=(old.st_atime_ns, old.st_mtime_ns))
    assert contents(path) == (["dog"], ("y", "z"))


def test_unchanged_data_is_not_read_again(file, monkeypatch):
    path = file(echo_dialogues(20, 0))
    _, first = prepared(path)
    monkeypatch.setattr("maskestra.training.splits.sources.read_files", None)
    assert prepared(path)[1].mixes["train"].tokens == first.mixes["train"].tokens


def test_heads_toggle_by_corpus(file):
    roles, plain = file(hearings(), "roles"), file([said(("no role", None))] * 3, "plain")
    heads = {"word": WordHead(), "role": RoleHead()}
    _, data = prepared(
        [roles, plain, Source(roles, heads=["role"])],
        heads,
        val=file([said(("other", None))], "val"),
    )
    table = [[part.status(head) for head in heads] for part in data.split.chosen["train"]]
    assert table == [["on", "on"], ["on", "no roles"], ["off", "on"]]
    mix = data.mixes["train"]
    fed = [set(), set(), set()]
    for order in mix.orders(1, (0,), True, 0, 1):
        fed[order.draws[0, 1]] |= mix.batch(order, list(heads)).targets.keys()
    assert fed == [{"word", "role"}, {"word"}, {"role"}]
    with pytest.raises(InputError, match="wrod"):
        prepared([Source(roles, heads=["wrod", "word"])], {"word": WordHead()})


def test_a_head_that_no_corpus_feeds_is_not_built(file):
    network, _ = prepared(
        file([said((t, None)) for t in "abc"]), {"word": WordHead(), "role": RoleHead()}
    )
    assert list(network.heads) == ["word"]


def test_a_label_means_the_same_in_every_split_and_a_new_one_is_a_reported_miss(
    fit, file, tmp_path, caplog
):
    pairs = [("apple", "fruit"), ("dog", "animal"), ("oak", "tree")]
    train = file([said(pair) for pair in pairs] * 30, "train")
    val = file([said(p) for p in [("oak", "plant"), ("oak", " Tree"), *pairs[1::-1]]], "val")
    flags = [f"--data.train={train}", f"--data.val={val}", "--model.learning_rate=0.01"]
    run = fit("tag", tmp_path / "run", *flags, epochs=4)
    metrics = metrics_of(run)
    assert metrics["val/tag/accuracy"] == 3 / 4
    assert metrics["per_label"]["val/tag"]["plant"] == {
        "precision": 0,
        "recall": 0,
        "f1": 0,
        "support": 1,
    }
    assert "count as misses: plant (1)" in caplog.text
    scored = score(maskestra.load(run / "model").predict(maskestra.read(val)), val).metrics
    names = ("accuracy", "micro_f1", "macro_f1", "kappa", "kappa_low", "kappa_high")
    assert scored == {f"label/{m}": metrics[f"val/tag/{m}"] for m in names}


def test_several_labels_and_none_are_learnt_and_unlabelled_utterances_are_not(fit, file, tmp_path):
    pairs = [("red", ["red"]), ("red blue", ["blue", "red"]), ("grey", []), ("blue", "blue")]
    path = file([said(pair) for pair in [*pairs, *[("red", None)] * 3]] * 30)
    flags = [f"--data.train={path}", f"--data.val={path}", "--model.learning_rate=0.01"]
    run = fit("tag", tmp_path / "run", *flags, epochs=6)
    results = maskestra.load(run / "model").predict(said((text, None)) for text, _ in pairs)
    tags = [dialogue.utterances[0].predicted["label"] for dialogue in results]
    assert [sorted(tag["value"]) for tag in tags] == [["red"], ["blue", "red"], [], ["blue"]]
    assert [len(tag["probability"]) for tag in tags] == [1, 2, 0, 1]


def test_a_model_remembers_that_speakers_are_roles(fit, tmp_path):
    rows = [
        f"{n};{who};hello;{who} talks"
        for n in range(40)
        for who in ["agent", "caller"][:: n % 2 or -1]
    ]
    (tmp_path / "calls.csv").write_text("\n".join(["case;who;said;label", *rows]))
    flags = [
        f"--data.train={tmp_path}/calls.csv",
        "--data.role_field=speaker",
        "--model.learning_rate=0.01",
    ]
    flags += [
        "--data.columns.dialogue=case",
        "--data.columns.speaker=who",
        "--data.columns.text=said",
    ]
    run = fit("tag", tmp_path / "run", *flags, epochs=6)
    assert json.loads((run / "model/config.json").read_text())["schema"]["role_field"] == "speaker"
    new = {"utterances": [{"speaker": who, "text": "hello"} for who in ("Caller", "agent")]}
    (result,) = maskestra.load(run / "model").predict([new])
    assert [u.predicted["label"]["value"] for u in result.utterances] == [
        "caller talks",
        "agent talks",
    ]


def test_only_a_part_of_a_large_holdout_is_validated_and_none_of_it_is_trained_on(
    file, monkeypatch
):
    dialogues = list(echo_dialogues(400, 0, length=10))
    _, whole = prepared(file(dialogues))
    monkeypatch.setattr(holdout, "MOST_VALIDATED", 100)
    _, capped = prepared(file(dialogues))
    assert len(held_out(capped, dialogues)) == 10
    assert held_out(capped, dialogues) < held_out(whole, dialogues)
    assert (
        capped.split.chosen["train"][0].dialogues == whole.split.chosen["train"][0].dialogues
    ).all()


def test_many_long_references_shrink_the_batches_and_one_dialogue_reads_only_some(
    file, tmp_path, caplog
):
    texts = [Reference(n, " ".join(f"w{k}" for k in range(n, n + 100))) for n in range(400)]
    write_references(texts, tmp_path / "texts.jsonl")
    dialogues = [d | {"references": [n]} for n, d in enumerate(echo_dialogues(300, 0, length=2))]
    dialogues[0]["references"] = list(range(400))
    settings = {"references": str(tmp_path / "texts.jsonl"), "val": file(dialogues[1:3], "val")}
    _, data = prepared(file(dialogues), {"word": WordHead()}, **settings)
    mix = data.mixes["train"]
    batches = [mix.batch(order, ["word"]) for order in mix.orders(2000, (0,), False, 0, 1)]
    assert max(len(batch.inputs.cited.texts) for batch in batches) in range(65, 85)
    assert "only the first 64 reference texts are read for 1 dialogues" in caplog.text


def test_format_and_speakers_reach_the_readers_and_the_cache(tmp_path):
    def utterances(**settings):
        _, data = prepared(str(tmp_path), {"word": WordHead()}, format="typed", **settings)
        files = data.split.chosen["train"][0].files
        return len(next(files.dialogues()).utterances), files.digest

    (tmp_path / "notes.csv").write_text("not,a,transcript")
    for n in range(6):
        text = f"Uma: Point {n}.\nHall: Room {n}.\nThat is it.\nIvo: Good {n}.\n"
        (tmp_path / f"{n}.txt").write_text(text)
    (two, first_key), (three, second_key) = (
        utterances(speakers=names) for names in (["Uma", "Ivo"], ["Uma", "Hall", "Ivo"])
    )
    assert (two, three) == (2, 3) and first_key != second_key


def test_a_change_to_a_file_that_a_reader_also_opens_is_not_served_from_the_cache(tmp_path):
    def key(role):
        (tmp_path / "speakers.json").write_text(json.dumps({"a": {"role": role}}))
        return (
            prepared(str(tmp_path), {"word": WordHead()})[1].split.chosen["train"][0].files.digest
        )

    rows = [{"id": n, "conversation_id": n, "speaker": "a", "text": f"so {n}"} for n in range(6)]
    (tmp_path / "utterances.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert key("judge") != key("clerk")
