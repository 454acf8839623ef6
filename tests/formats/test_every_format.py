import gzip
import json
from contextlib import suppress
from random import Random

import pytest
from samples import NAMES, SAID, TEXTS, save, spoilt

import maskestra
from maskestra import InputError, limits


def said(path, **settings):
    return [(u.speaker, u.text) for d in maskestra.read(path, **settings) for u in d.utterances]


@pytest.mark.parametrize("name", NAMES)
def test_each_format_gives_the_same_call_plain_or_gzipped(tmp_path, name):
    path = save(tmp_path, name)
    assert said(path) == SAID
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert said(tmp_path) == SAID * 2


@pytest.mark.parametrize("name", [*TEXTS, "table.csv"])
def test_line_endings_marks_and_encodings(tmp_path, name):
    text = save(tmp_path, name).read_text("utf-8") + "\n"
    for ending in ("\r\n", "\r"):
        (tmp_path / name).write_bytes(text.replace("\n", ending).encode("utf-8-sig"))
        assert said(tmp_path / name) == SAID
    for encoding in ("utf-16", "utf-16-le"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        assert said(tmp_path / name, encoding=encoding) == SAID
        with pytest.raises(InputError, match=rf"{name}, line \d+: .*--encoding"):
            said(tmp_path / name)


@pytest.mark.parametrize("name", [*NAMES, "typed.txt.gz"])
def test_an_empty_file_is_refused(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=name):
        said(tmp_path / name)


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path, name):
    rng, whole = Random(name), save(tmp_path, name).read_bytes()
    pieces = [
        b"",
        b"\n",
        b"\0",
        b'"',
        b"<v ",
        b":",
        b"-->",
        b"[",
        b"null",
        b"9" * 30,
        b",",
        b"\xff",
    ]
    for trial in range(150 if name in TEXTS or name.endswith("sv") else 30):
        data, path = bytearray(whole), tmp_path / name
        if trial % 10 == 0:
            data, path = bytearray(gzip.compress(whole, mtime=0)), tmp_path / f"{name}.gz"
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data) + 1)
            data[start : start + rng.choice([0, 1, 1, 5, 999])] = rng.choice(pieces)
        path.write_bytes(data)
        try:
            maskestra.write(maskestra.read(path), tmp_path / "out.jsonl")
        except InputError as error:
            assert name in str(error)


@pytest.mark.parametrize("name", [name for name in TEXTS if ".json" in name])
def test_a_value_of_the_wrong_type_anywhere_is_read_or_refused(tmp_path, name):
    text = TEXTS[name]
    outcomes = set()
    for value in spoilt(
        [*map(json.loads, text.splitlines())] if name.endswith("l") else json.loads(text)
    ):
        (tmp_path / "a.json").write_text(json.dumps(value))
        with suppress(InputError):
            outcomes |= {type(text) for _, text in said(tmp_path / "a.json")}
    assert outcomes == {str}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("limit", "value"), [("UTTERANCES", 4), ("CHARACTERS", 22)])
def test_each_format_keeps_to_the_limits(tmp_path, monkeypatch, name, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"{name}.*limit"):
        said(save(tmp_path, name))


def test_long_lines_deep_values_and_bombs_are_refused(tmp_path, monkeypatch):
    for depth in (101, 100_000):
        deep = '{"utterances": [{"text": "", "x": ' + "[" * depth + "]" * depth + "}]}"
        (tmp_path / "deep.jsonl").write_text(deep)
        with pytest.raises(InputError, match=r"line 1.*nested deeper"):
            said(tmp_path / "deep.jsonl")
    monkeypatch.setattr(limits, "LINE_BYTES", 2**21)
    (tmp_path / "long.txt").write_text("A: a\n" + "a" * 2**22)
    with pytest.raises(InputError, match="line 2: 2 MiB is the limit"):
        said(tmp_path / "long.txt")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"\n" * 2**22))
    with pytest.raises(InputError, match="unpacks to over"):
        said(tmp_path / "bomb.csv.gz")


def test_a_folder_names_the_files_that_it_passes_over(tmp_path, caplog):
    save(tmp_path, "typed.txt")
    for name in ("minutes.pdf", "~$table.xlsx", ".hidden.csv"):
        (tmp_path / name).write_text("x")
    assert said(tmp_path) == SAID
    assert "are not read: minutes.pdf." in caplog.text
