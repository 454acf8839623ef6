import json

import pytest
from samples import json_lines

import maskestra
from maskestra import InputError
from maskestra.formats.references import read_references

GOOD = '{"utterances": [{"text": "hi"}]}\n'


def test_dialogues_come_back_with_every_key_as_it_was(tmp_path):
    dialogue = {
        "court": {"city": "Łódź", "room": [1, 2.5, None]},
        "id": 7,
        "utterances": [
            {"text": "line\nbreak\u2028\x85 谢谢", "label": None, "start": 1.25},
            {"text": "", "speaker": 3, "label": []},
        ],
        "links": [{"source": 0, "target": 1, "note": "x"}],
    }
    maskestra.write([dialogue], tmp_path / "a.jsonl")
    (read,) = maskestra.read(tmp_path / "a.jsonl")
    assert json.dumps(read) == json.dumps(dialogue)
    assert (read.id, read.utterances[1].speaker, read.links[0].target) == (7, 3, 1)


def test_a_byte_order_mark_windows_line_ends_and_blank_lines_change_nothing(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(f"\ufeff{GOOD}\n \n{GOOD}".replace("\n", "\r\n").encode())
    assert list(maskestra.read(tmp_path / "a.jsonl")) == [json.loads(GOOD)] * 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"utterances": [', "one whole JSON object"),
        ("[" * 100_000, "nested deeper"),
        ("[1]", "expected an object"),
        ('{"turns": []}', 'no "utterances" among the keys turns'),
        ('{"utterances": "hi"}', "must be a list"),
        ('{"utterances": [{"text": "a"}, {"said": "b"}]}', 'utterance 2: no "text"'),
        ('{"utterances": [{"text": 4}]}', "must be a string"),
        ('{"utterances": [], "references": "a"}', "a list of ids"),
        ('{"utterances": [{"text": ""}], "links": [{"source": 0, "target": 1}]}', "target is 1"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "a.jsonl").write_text(GOOD + line)
    with pytest.raises(InputError, match=f"a.jsonl, line 2.*{message}"):
        list(maskestra.read(tmp_path / "a.jsonl"))


def test_another_encoding_is_refused_at_its_line_until_it_is_named(tmp_path):
    (tmp_path / "a.jsonl").write_text(GOOD * 900 + GOOD.replace("hi", "café"), "cp1252")
    with pytest.raises(InputError, match=r"line 901.*--encoding"):
        list(maskestra.read(tmp_path / "a.jsonl"))
    *_, last = maskestra.read(tmp_path / "a.jsonl", encoding="cp1252")
    assert last.utterances[0].text == "café"


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.jsonl", "no such file"), ("empty.jsonl", "no dialogues"), ("a.doc", "unknown file")],
)
def test_files_without_dialogues_are_refused(tmp_path, name, message):
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "a.doc").touch()
    with pytest.raises(InputError, match=message):
        list(maskestra.read(tmp_path / name))


def test_a_folder_gives_its_files_in_order_without_hidden_ones(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("sub/c.jsonl", "b.JSONL", "a.jsonl", "._a.jsonl"):
        (tmp_path / name).write_text(GOOD.replace("hi", name))
    texts = [dialogue.utterances[0].text for dialogue in maskestra.read(tmp_path)]
    assert texts == ["a.jsonl", "b.JSONL", "sub/c.jsonl"]


@pytest.mark.parametrize("line", ['{"id": "b"}', '{"id": "A", "text": "other"}'])
def test_a_bad_or_repeated_reference_is_named(tmp_path, line):
    (tmp_path / "laws.jsonl").write_text('{"id": "a", "text": "law"}\n' + line)
    with pytest.raises(InputError, match=r"laws\.jsonl, line 2"):
        read_references(tmp_path / "laws.jsonl")


def test_json_rows_keep_their_types_and_nan_is_unlabelled(read):
    rows = [{"call": 1, "turn": 2, "text": 7, "act": ["a"]}, {"call": 1, "turn": 1, "text": "x"}]
    rows[1]["act"] = float("nan")
    assert read("a.jsonl", json_lines(rows), ("text", "act")) == [("x", None), ("7", ["a"])]
    with pytest.raises(InputError, match='line 3: no "text"'):
        read("a.jsonl", json_lines([*rows, {"call": 1}]))
