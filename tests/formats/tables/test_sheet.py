import csv
from random import Random

import pytest
from openpyxl import load_workbook

import maskestra
from maskestra import InputError
from maskestra.scoring.results import score

PIECES = [
    *"=+-@'\",;\t\n|[] é字0",
    "007",
    "\r\n",
    "_x000D_",
    "<r>",
    "</r>",
    "\x01",
    "http://a",
    "NA",
]


def random_dialogues(seed):
    rng = Random(seed)

    def text():
        return "".join(rng.choices(PIECES, k=rng.randint(1, 4))).strip() or "<r>x</r>"

    def tag():
        return {"value": text(), "probability": round(rng.random(), 4)}

    for number in range(12):
        size = rng.randint(1, 4)
        utterances = [
            {"speaker": text(), "text": text(), "predicted": {"act": tag()}} for _ in range(size)
        ]
        for utterance in utterances:
            utterance |= {"act": text()} if rng.random() < 0.5 else {}
            utterance |= {"tags": [text() for _ in range(rng.randrange(3))]} if number % 2 else {}
        links = [
            {"source": rng.randrange(j), "target": j, "relation": "a b"} for j in range(1, size)
        ]
        dialogue = {"id": f"{text()}{number}.", "utterances": utterances}
        if number % 3:
            dialogue |= {"links": links, "summary": text(), "references": [text()]}
            cited = [{"id": text(), "probability": 0.75}]
            dialogue["predicted"] = {
                "summary": text(),
                "topic": tag(),
                "links": links[:1],
                "references": cited,
            }
        yield dialogue


def without_turns(dialogues):
    return [
        d | {"utterances": [{k: x for k, x in u.items() if k != "turn"} for u in d["utterances"]]}
        for d in dialogues
    ]


def rows_of(path):
    if path.suffix == ".xlsx":
        return [
            [x if x is not None else "" for x in row] for row in load_workbook(path).active.values
        ]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.csv", "a.tsv.gz", "a.xlsx"])
@pytest.mark.parametrize("seed", range(5))
def test_dialogues_come_back_from_each_format_that_is_written(tmp_path, name, seed):
    dialogues = list(random_dialogues(seed))
    maskestra.write(dialogues, tmp_path / name)
    assert without_turns(maskestra.read(tmp_path / name)) == dialogues


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_no_cell_is_a_formula(tmp_path, name):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "＝1", "{=1}"]
    said = [{"text": text, "speaker": text, "=key": "x"} for text in texts]
    maskestra.write([{"id": "=id", "utterances": said}], tmp_path / name)
    if name == "a.xlsx":
        assert {c.data_type for row in load_workbook(tmp_path / name).active for c in row} == {
            "s",
            "n",
        }
    else:
        assert {cell.strip()[:1] for row in rows_of(tmp_path / name) for cell in row}.isdisjoint(
            "=+-@＝"
        )


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_the_users_columns_come_back_with_predictions_beside_them(tmp_path, name, tagger):
    (tmp_path / "in.csv").write_text(
        "Notes,Call,said,Empty\nN/A,007,it is red,\nhm,007,it is blue,\n"
    )
    given = maskestra.read(tmp_path / "in.csv", columns={"text": "said"})
    maskestra.write(maskestra.load(tagger / "model").predict(given), tmp_path / name)
    header, *rows = rows_of(tmp_path / name)
    ours = ["label", "predicted_label", "predicted_label_probability", "predicted_label_seen"]
    assert header == ["turn", "Notes", "Call", "said", "Empty", *ours]
    assert [[str(x) for x in row[:6]] for row in rows] == [
        ["1", "N/A", "007", "it is red", "", ""],
        ["2", "hm", "007", "it is blue", "", ""],
    ]


@pytest.mark.parametrize("turns", [[None] * 4, [1, 1, 2, 2], [5, 7, 8, 9], list("abcd")])
def test_a_sheet_can_be_sorted_and_corrected_and_no_guess_becomes_gold(tmp_path, turns):
    def dialogue(id):
        guesses = [{"label": {"value": "guess", "probability": p}} for p in (0.9, 0.2, 0.7, 0.4)]
        said = [{"text": f"t{n}", "predicted": guess} for n, guess in enumerate(guesses)]
        return {
            "id": id,
            "utterances": [
                u | ({"turn": t} if t else {}) for u, t in zip(said, turns, strict=True)
            ],
        }

    maskestra.write(map(dialogue, ["a", "A", None, None]), tmp_path / "a.csv")
    header, *rows = rows_of(tmp_path / "a.csv")
    rows.sort(key=lambda row: row[header.index("predicted_label_probability")])
    rows[0][header.index("label")] = "fixed"
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    back = list(maskestra.read(tmp_path / "a.csv"))
    assert [[u.text for u in d.utterances] for d in back] == [["t0", "t1", "t2", "t3"]] * 4
    assert [u.get("label") for d in back for u in d.utterances] == [None, "fixed"] + [None] * 14
    assert score(back, "").per_label["label"]["fixed"]["support"] == 1
    maskestra.write(back, tmp_path / "again.csv")
    assert sorted(rows_of(tmp_path / "again.csv")[0]) == sorted(header)


def test_what_excel_cannot_hold_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match=r"Row 2 is beyond what Excel holds.*\.csv"):
        maskestra.write([{"utterances": [{"text": "a" * 40_000}]}], tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_parent_that_does_not_exist(tmp_path):
    (tmp_path / "a.csv").write_text("call,text,parents[]\na,one,\na,two,3\n")
    with pytest.raises(InputError, match='line 3: the parent "3"'):
        list(maskestra.read(tmp_path / "a.csv"))


def test_a_users_own_column_of_predictions_is_not_written_over(tmp_path):
    said = {"text": "a", "predicted_act": "theirs", "predicted": {"act": {"value": "ours"}}}
    maskestra.write([{"utterances": [said]}], tmp_path / "a.csv")
    assert {"theirs", "ours"} <= set(rows_of(tmp_path / "a.csv")[1])
