import datetime
import json

import pytest
from samples import json_lines, save_workbook
from xlsxwriter import Workbook

import maskestra
from maskestra import InputError


@pytest.fixture
def read(tmp_path):
    def read(name, text, keys=("speaker", "text"), **settings):
        (tmp_path / name).write_text(text, "utf-8")
        (dialogue,) = maskestra.read(tmp_path / name, **settings)
        return (
            [tuple(u.get(key) for key in keys) for u in dialogue.utterances] if keys else dialogue
        )

    return read


def vtt(*cues):
    return "WEBVTT\n\n" + "".join(
        f"00:{a:02}.000 --> 00:{b:02}.000\n{text}\n\n" for a, b, text in cues
    )


def test_a_sentence_is_joined_across_cues_even_when_someone_cuts_in(read):
    cues = [
        (0, 2, "<v A>Ask Dr."),
        (1, 2, "<v B>Mm"),
        (2, 3, "<v A>Lee about it."),
        (3, 4, "<v A>And"),
    ]
    cues += [(4, 5, "then?"), (20, 21, "<v B>Yes.</v><v A>x < 5, <c.red>I</c> <3 it")]
    assert read("a.vtt", vtt(*cues), ("speaker", "text", "start", "end")) == [
        ("A", "Ask Dr. Lee about it.", 0, 3),
        ("B", "Mm", 1, 2),
        ("A", "And", 3, 4),
        (None, "then?", 4, 5),
        ("B", "Yes.", 20, 21),
        ("A", "x < 5, I <3 it", 20, 21),
    ]


def test_a_name_holds_until_the_next_and_not_every_colon_follows_a_name(read):
    texts = [
        "Ana: We have\none rule.",
        "Note: it is short.",
        "It is this: be kind.",
        "Bo: Good.\nAna: Yes.",
    ]
    assert read("a.vtt", vtt(*((n, n + 1, text) for n, text in enumerate(texts)))) == [
        ("Ana", "We have one rule."),
        ("Ana", "Note: it is short."),
        ("Ana", "It is this: be kind."),
        ("Bo", "Good."),
        ("Ana", "Yes."),
    ]


def test_captions_without_punctuation_stay_apart_and_chinese_joins_without_a_space(read):
    assert len(read("a.vtt", vtt((0, 1, "so we went"), (1, 2, "and came back")))) == 2
    assert read("a.vtt", vtt((0, 1, "王：我们明天"), (1, 2, "再说。"))) == [
        ("王", "我们明天再说。")
    ]


def test_srt_without_blank_lines_or_with_too_many(read):
    text = "1\n0:00:01,5 --> 0:00:02,000\nA: One.\n2\n"
    text += "00:00:03,000 --> 00:00:04,000\n\nB: Two,\n\nthree.\n"
    assert read("a.srt", text, ("text", "start")) == [("One.", 1.5), ("Two, three.", 3)]


@pytest.mark.parametrize("name", ["a.vtt", "a.srt"])
@pytest.mark.parametrize(
    "timing", ["00:03.000 -> 00:04.000", "00:03.000 --> 00:x4.000", "00:03.000"]
)
def test_a_cue_with_damaged_times_is_never_dropped(read, name, timing):
    with pytest.raises(InputError, match=f"{name}, line 5: expected times"):
        read(name, f"00:01.000 --> 00:02.000\nA: one\n\n2\n{timing}\nB: two\n")


def test_a_typed_transcript_with_a_heading_and_wrapped_lines(read):
    text = (
        "Weekly call\nDate: 3 May\n\nDr. de Vries (chair): We meet\nat 10:30, see\nhttps://a.b/c\n"
    )
    text += "Q: Why?\nthe reason is: none\nAna (0:12):\nFine.\n"
    dialogue = read("a.txt", text, None)
    assert dialogue["preamble"] == "Weekly call\nDate: 3 May"
    assert dialogue.utterances == [
        {"speaker": "Dr. de Vries (chair)", "text": "We meet at 10:30, see https://a.b/c"},
        {"speaker": "Q", "text": "Why? the reason is: none"},
        {"speaker": "Ana", "text": "Fine.", "start": 12},
    ]
    assert read("a.txt", "bob_1: hi\nana lee: yes\n") == [("bob_1", "hi"), ("ana lee", "yes")]
    with pytest.raises(InputError, match='line 1: no line of the form "Name: text"'):
        read("a.txt", "Just some notes.\n")


def test_messages_keep_what_is_not_text(read):
    image = {"type": "image_url", "image_url": "x"}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "What?"}, image]},
        {"role": "assistant", "content": None, "tool_calls": [1]},
    ]
    assert read("a.jsonl", json.dumps({"messages": messages}), None).utterances == [
        {"speaker": "user", "role": "user", "text": "What?", "attachments": [image]},
        {"speaker": "assistant", "role": "assistant", "text": "", "tool_calls": [1]},
    ]


def test_json_rows_keep_their_types_and_nan_is_unlabelled(read):
    rows = [{"call": 1, "turn": 2, "text": 7, "act": ["a"]}, {"call": 1, "turn": 1, "text": "x"}]
    rows[1]["act"] = float("nan")
    assert read("a.jsonl", json_lines(rows), ("text", "act")) == [("x", None), ("7", ["a"])]
    with pytest.raises(InputError, match='line 3: no "text"'):
        read("a.jsonl", json_lines([*rows, {"call": 1}]))


def test_a_convokit_folder(tmp_path):
    def said(id, conversation, time, parent):
        own = {"id": id, "conversation_id": conversation, "speaker": "ana", "text": id}
        return own | {"reply-to": parent, "timestamp": time, "meta": {"act": "x"}, "vectors": []}

    rows = [said("b", "a", 2, "a"), said("z", "z", 0, None), said("a", "a", 1, None)]
    (tmp_path / "utterances.jsonl").write_text(json_lines(rows))
    (tmp_path / "speakers.json").write_text('{"ana": {"meta": {"role": "host"}, "vectors": []}}')
    (tmp_path / "conversations.json").write_text('{"a": {"meta": {"topic": "t"}}}')
    first, second = maskestra.read(tmp_path)
    assert (first.id, first["topic"], second.id) == ("a", "t", "z")
    assert first.links == [{"source": 0, "target": 1}]
    own = {"speaker": "ana", "id": "b", "text": "b", "timestamp": 2, "role": "host", "act": "x"}
    assert first.utterances[1] == own
    (tmp_path / "utterances.jsonl").write_text(json_lines([*rows, said("c", "a", 3, "gone")]))
    with pytest.raises(InputError, match="line 4: it replies to 'gone'"):
        list(maskestra.read(tmp_path))


def test_a_workbooks_cells_are_text_as_shown_on_every_sheet(tmp_path, caplog):
    rows = [["call", "text", "day"], [7, 417, datetime.date(2024, 5, 3)], [7, True], [7, "#N/A"]]
    book = save_workbook(tmp_path / "a.xlsx", one=rows, notes=[["x"]], two=[["Text"], [2.5]])
    book["one"]["B2"].number_format = "00000"
    book.save(tmp_path / "a.xlsx")
    first, second = maskestra.read(tmp_path / "a.xlsx")
    assert first == {
        "id": "7",
        "utterances": [{"text": "00417", "day": "2024-05-03"}, {"text": "TRUE"}, {"text": "#N/A"}],
    }
    assert second == {"id": "a-two", "utterances": [{"text": "2.5"}]}
    assert 'the sheet "notes" has no text column' in caplog.text


def test_a_formula_reads_as_what_it_came_to(tmp_path):
    with Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["call", "text"])
        sheet.write_formula(1, 0, "=1+1", value=2)
        sheet.write_formula(1, 1, '=UPPER("a")', value="A")
    assert list(maskestra.read(tmp_path / "a.xlsx")) == [{"id": "2", "utterances": [{"text": "A"}]}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.csv", "Speaker,Role\nANA ,agent\nNo,007\n"),
        ("r.csv", "Team;\nrole;name\nagent;Ana\n007;No\n"),
        ("r.tsv", "Ana\tagent\nNo\t007\n"),
        ("r.yaml", "Ana: agent\nNo: 007\n"),
        ("r.json", '{\n\t"Ana": "agent", "No": "007"}'),
    ],
)
def test_roles_from_a_file(read, tmp_path, name, text, caplog):
    (tmp_path / name).write_text(text)
    found = read("a.txt", "Ana: a\nNo: b\nCy: c\n", ("role",), roles=tmp_path / name)
    assert found == [("agent",), ("007",), (None,)]
    assert "no role for Cy" in caplog.text


def test_a_default_role_and_bad_role_files(read, tmp_path):
    roles = {"Ana": "agent", "*": "caller"}
    assert read("a.txt", "Ana: a\nCy: c\n", ("role",), roles=roles) == [("agent",), ("caller",)]
    for text, message in [
        ("Ana: a\nana: b", "line 2: ana has two roles"),
        ("Ana: [a]", "line 1"),
        ("[", "expected JSON"),
    ]:
        (tmp_path / "r.yaml").write_text(text)
        with pytest.raises(InputError, match=f"r.yaml.*{message}"):
            read("a.txt", "Ana: a\n", roles=tmp_path / "r.yaml")


TURNS = {
    "utterances": [
        {"speaker": "A", "text": "Mr. J. Li paid 3.50. Why?! So... what now", "act": "q"},
        {"speaker": "a", "text": '"Go." 好。行', "act": "s", "start": 10, "end": 19},
        {"speaker": "B", "text": "Yes."},
    ],
    "links": [{"source": 0, "target": 1}, {"source": 1, "target": 2}],
}


def test_cutting_into_sentences(read):
    dialogue = read("a.json", json.dumps(TURNS), None, unit="sentence")
    texts = ["Mr. J. Li paid 3.50.", "Why?!", "So... what now", '"Go."', "好。", "行", "Yes."]
    assert [u.text for u in dialogue.utterances] == texts
    assert dialogue.utterances[4] == {
        "speaker": "a",
        "text": "好。",
        "act": "s",
        "start": 16,
        "end": 18,
    }
    assert dialogue.links == [{"source": 0, "target": 3}, {"source": 3, "target": 6}]


def test_joining_into_turns_loses_no_label(read):
    dialogue = read("a.json", json.dumps(TURNS), None, unit="turn")
    first, _ = dialogue.utterances
    assert (first.text[-18:], first["act"], first["end"]) == (
        'what now "Go." 好。行',
        ["q", "s"],
        19,
    )
    assert dialogue.links == [{"source": 0, "target": 1}]
