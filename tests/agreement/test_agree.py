import json
from itertools import combinations
from pathlib import Path
from random import Random

import openpyxl
import pandas as pd
import pytest
from nltk.metrics.agreement import AnnotationTask
from sklearn.metrics import cohen_kappa_score
from stand_ins import cases

import maskestra
from maskestra import InputError, cli

CODERS = ["ann", "bob", "eve"]
SAID = ["call_id", "turn", "speaker", "text"]


@pytest.fixture
def coded(tmp_path, monkeypatch):
    """A table with a column for each coder. Each copies the act, or else picks any."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    rng = Random(0)
    rows = []
    for case in cases("call", 12):
        for turn, said in enumerate([*case["utterances"], *[{"text": "Okay."}] * 2], 1):
            act = said.get("act", "other")
            labels = {x: act if rng.random() < 0.7 else rng.choice(["other", "x"]) for x in CODERS}
            rows.append({"call_id": case["id"], "turn": turn, **said, **labels})
    return pd.DataFrame(rows)[SAID + CODERS]


def sheet_of(table, coder, field="label"):
    return table[[*SAID, coder]].rename(columns={coder: field})


def save(table, field="label"):
    for coder in CODERS:
        sheet_of(table, coder, field).to_csv(f"{coder}.csv", index=False)


def write_disagreements(table, fields):
    table.to_csv("all.csv", index=False)
    cli.run(["agree", "all.csv", "--fields", *fields, "--out", "disputed.csv"])
    return pd.read_csv("disputed.csv")


def assert_figures(found, table):
    """The figures are those of scikit-learn and NLTK on a table with a column for each coder."""
    for pair, coders in zip(found["pairs"], combinations(table, 2), strict=True):
        first, second = (table[list(coders)].dropna()[coder] for coder in coders)
        assert pair["items"] == len(first)
        assert pair["agreement"] == pytest.approx((first == second).mean())
        assert pair["kappa"] == pytest.approx(cohen_kappa_score(first, second))
        assert pair["kappa_low"] < pair["kappa"] < pair["kappa_high"]
    labels = [(coder, n, x) for coder in table for n, x in table[coder].dropna().items()]
    shared = table[table.count(axis=1) > 1]
    assert found["alpha"] == pytest.approx(AnnotationTask(labels).alpha())
    assert found["items"] == len(shared)
    assert found["agreement"] == pytest.approx((shared.nunique(axis=1) == 1).mean())


def test_columns_with_missing_labels_give_the_reference_figures(coded, caplog):
    coded.loc[::3, "ann"] = coded.loc[::4, "bob"] = None
    found = maskestra.agree(coded, fields=CODERS)
    assert_figures(found, coded[CODERS])
    assert found["kappa"] == pytest.approx(sum(pair["kappa"] for pair in found["pairs"]) / 3)
    assert "Left out 8 utterances that only eve has labelled" in caplog.text


def test_files_are_matched_though_filtered_sorted_renamed_and_corrected(coded, capsys):
    save(coded)
    filtered = sheet_of(coded, "bob").sample(frac=0.6, random_state=0)
    filtered.sort_values("label").to_excel("bob.xlsx", index=False)
    renamed = sheet_of(coded, "eve").drop(columns="turn")
    renamed["call_id"] = renamed["call_id"].str.replace("call", "hearing")
    renamed.loc[0, "text"] = renamed.loc[0, "text"].replace("paid", "payed")
    renamed["label"] = renamed["label"].str.upper()
    renamed.to_csv("eve.csv", index=False)

    cli.run(["agree", "bob.xlsx", "ann.csv", "eve.csv", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert found["coders"] == ["bob", "ann", "eve"]
    assert_figures(found, coded.assign(bob=filtered["label"])[found["coders"]])
    assert found == maskestra.agree("bob.xlsx", "ann.csv", "eve.csv")


def test_each_coders_field_is_taken_from_the_files_that_have_it(coded):
    apart = [coded[[*SAID, "ann"]], maskestra.read(coded[[*SAID, "bob"]])]
    halves = [coded[:48], coded[48:]]
    for sources in (apart, halves):
        assert_figures(maskestra.agree(*sources, fields=["ann", "bob"]), coded[["ann", "bob"]])


def test_each_sentence_takes_the_label_of_a_longer_utterance(coded):
    coded["ann"] = coded.groupby(coded.index // 2)["ann"].transform("first")
    joins = {"call_id": "first", "text": " ".join, "ann": "first"}
    longer = coded.groupby(coded.index // 2).agg(joins)
    found = maskestra.agree(longer, coded[[*SAID, "bob"]], fields=["ann", "bob"])
    assert_figures(found, coded[["ann", "bob"]])


def test_the_report_names_the_figures_and_obeys_the_reading_flags(coded, capsys):
    coded.loc[:7, "ann"] = "NA"
    for coder in ("ann", "bob"):
        sheet_of(coded, coder, "act").rename(columns={"text": "said"}).to_csv(f"{coder}.csv")
    command = ["agree", "ann.csv", "bob.csv", "--columns.text=said"]
    with pytest.raises(InputError, match=r"ann.csv, line 2.*the label NA"):
        cli.run(command)
    cli.run([*command, "--missing=[NA]"])
    printed = " ".join(capsys.readouterr().out.split())
    ann, bob = coded["ann"][8:], coded["bob"][8:]
    assert f"ann and bob 88 {(ann == bob).mean():.2f} {cohen_kappa_score(ann, bob):.2f}" in printed
    assert f"act on 88 utterances. The coders agree on {(ann == bob).mean():.1%}" in printed


def test_several_labels_give_the_mean_of_each_labels_kappa(coded):
    lists = pd.DataFrame({"ann[]": coded["ann"] + "; " + coded["eve"]})
    lists["bob"] = coded["eve"] + ";" + coded["bob"]
    found = maskestra.agree(coded[SAID].join(lists), fields=["ann[]", "bob"])
    given = [coded[[coder, "eve"]] for coder in ("ann", "bob")]
    each = [
        cohen_kappa_score(*(side.eq(label).any(axis=1) for side in given))
        for label in set(coded[CODERS].to_numpy().ravel())
    ]
    assert found["kappa"] == pytest.approx(sum(each) / len(each))
    assert found["agreement"] == pytest.approx((coded["ann"] == coded["bob"]).mean())
    sheet = write_disagreements(coded[SAID].join(lists), ["ann", "bob"])
    assert list(sheet)[-3:] == ["ann[]", "bob[]", "settled[]"]
    assert list(sheet["ann[]"]) == list(lists["ann[]"][coded["ann"] != coded["bob"]])
    with pytest.raises(InputError, match="looks like several"):
        maskestra.agree(coded[SAID].assign(a=lists["ann[]"], b=lists["bob"]), fields=["a", "b"])


@pytest.mark.parametrize("layout", ["own column", "every row", "first row", "any row"])
def test_labels_of_whole_dialogues_count_once_each(coded, layout):
    topics = coded[coded["turn"] == 2].set_index("call_id")[["ann", "bob"]]
    table = coded[SAID].join(topics, on="call_id")
    fields = ["ann", "bob"]
    if layout == "own column":
        table = table.rename(columns={"ann": "dialogue.ann"})
    if layout == "first row":
        table.loc[table["turn"] != 1, fields] = None
    if layout == "any row":
        table.loc[table["turn"] != 3, "ann"] = table.loc[table["turn"] != 4, "bob"] = None
        fields = ["dialogue.ann", "dialogue.bob"]
    found = maskestra.agree(table, fields=fields)
    assert found["level"] == "dialogue"
    assert_figures(found, topics)
    assert list(write_disagreements(table, fields))[-1] == "dialogue.settled"
    written = {
        x.id: [x["ann"], x["bob"], len(x.utterances)] for x in maskestra.read("disputed.csv")
    }
    assert written == {id: [ann, bob, 8] for id, ann, bob in topics.itertuples() if ann != bob}


def test_one_scattered_label_in_each_dialogue_is_of_its_utterance(coded):
    coded.loc[coded["turn"] != 3, CODERS] = None
    assert maskestra.agree(coded, fields=CODERS)["level"] == "utterance"


def test_figures_that_are_undefined_are_null(coded):
    coded[CODERS] = "same"
    coded.loc[::2, "bob"] = coded.loc[1::2, "eve"] = None
    found = maskestra.agree(coded, fields=CODERS)
    assert (found["agreement"], found["alpha"], found["kappa"]) == (1, None, None)
    assert [(x["items"], x["kappa"]) for x in found["pairs"]] == [(48, None), (48, None), (0, None)]
    assert write_disagreements(coded, CODERS).empty


def test_the_sheet_has_each_disagreement_with_its_context_as_text(coded):
    coded.loc[4, ["text", "ann", "bob"]] = "=1+1", "x", "@other"
    save(coded, "act")
    cli.run(["agree", "ann.csv", "bob.csv", "--out", "disputed.xlsx"])
    sheet = pd.read_excel("disputed.xlsx", engine="openpyxl")
    assert list(sheet) == [
        *["dialogue_id", "turn", "said_before", "speaker", "text", "said_after"],
        *["act by ann", "act by bob", "act"],
    ]
    expected = coded.loc[coded["ann"] != coded["bob"], ["call_id", "turn", "text", "ann", "bob"]]
    own = sheet[["dialogue_id", "turn", "text", "act by ann", "act by bob"]]
    assert own.to_numpy().tolist() == expected.to_numpy().tolist() and sheet["act"].isna().all()
    (row,) = sheet[sheet["text"] == "=1+1"].itertuples()
    lines = coded["speaker"] + ": " + coded["text"]
    assert (row.said_before, row.said_after) == ("\n".join(lines[1:4]), lines[5])
    cells = openpyxl.load_workbook("disputed.xlsx").active.iter_rows()
    assert "f" not in {cell.data_type for row in cells for cell in row}


def test_a_settled_sheet_corrects_a_coders_file_and_is_not_replaced(coded, caplog):
    save(coded)
    command = ["agree", "ann.csv", "bob.csv", "--out"]
    cli.run([*command, "settled.csv"])
    sheet = pd.read_csv("settled.csv")
    sheet.assign(label=sheet["label by bob"]).to_csv("settled.csv", index=False)
    Path("both").mkdir()
    for name in ("ann.csv", "settled.csv"):
        Path("both", name).write_bytes(Path(name).read_bytes())
    assert maskestra.agree("both", "bob.csv")["kappa"] == 1
    assert f"they differ in {len(sheet)} labels" in caplog.text

    with pytest.raises(InputError, match="--overwrite"):
        cli.run([*command, "settled.csv"])
    assert pd.read_csv("settled.csv")["label"].notna().all()
    with pytest.raises(InputError, match="also an input"):
        cli.run([*command, "ann.csv", "--overwrite"])
    cli.run([*command, "settled.csv", "--overwrite"])
    assert pd.read_csv("settled.csv")["label"].isna().all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("all.csv", "all.csv: give another coder's file.* ann, bob, eve"),
        ("all.csv --fields ann bo", 'no labels in "bo". all.csv has values in: ann, bob, eve'),
        ("all.csv swapped.csv", "all have values in ann, bob, eve. Name the one"),
        ("all.csv swapped.csv --fields ann bob", r'swapped.csv, line 2.*"ann" differ'),
        ("ann.csv all.csv", 'no labels in "label". all.csv has'),
        ("all.csv act.csv", "No field has labels in every file"),
        ("all.csv ann.csv --fields bob eve", 'no labels in "bob" or "eve". ann.csv has'),
        ("ann.csv ./ann.csv", "given twice"),
        ("early.csv late.csv", "No utterance that early, late labelled has a label from another"),
        ("ann.csv sorted.csv", "sorted or filtered needs its dialogue and turn columns"),
        ("all.csv --fields dialogue.ann bob", 'all.csv, line 2.*"ann".*its utterances have'),
    ],
)
def test_what_cannot_be_compared_is_refused(coded, words, message):
    save(coded)
    ann = sheet_of(coded, "ann")
    tables = {"all": coded, "swapped": coded.assign(ann=coded["bob"])}
    tables |= {"act": sheet_of(coded, "ann", "act"), "early": ann[:48], "late": ann[48:]}
    tables["sorted"] = ann.drop(columns="turn").sample(frac=1, random_state=0)
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    with pytest.raises(InputError, match=message):
        cli.run(["agree", *words.split()])
