import json

import pytest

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


def test_the_unit_none_cuts_nothing(read):
    assert read("a.json", json.dumps(TURNS), None, unit="none") == TURNS


def test_only_the_first_sentence_of_an_utterance_is_annotated(read):
    dialogue = read("a.json", json.dumps(TURNS), None, unit="sentence")
    assert dialogue.links_annotated == [0, 3, 6]
    partly = TURNS | {"links": TURNS["links"][1:], "links_annotated": [2]}
    assert read("a.json", json.dumps(partly), None, unit="sentence").links_annotated == [6]


@pytest.mark.parametrize(
    ("links", "annotated", "expected"),
    [
        ([], [1, 2, 3], None),
        ([], [1, 3], [2]),
        ([(1, 2)], [2], []),
        ([(0, 1)], [1], [1]),
    ],
    ids=["all parts", "one part", "a link within it", "a link into it"],
)
def test_a_turn_is_annotated_if_all_of_it_is_or_it_has_a_parent(read, links, annotated, expected):
    dialogue = {
        "utterances": [{"speaker": speaker, "text": "x"} for speaker in "ABBA"],
        "links": [{"source": source, "target": target} for source, target in links],
        "links_annotated": annotated,
    }
    assert (
        read("a.json", json.dumps(dialogue), None, unit="turn").get("links_annotated") == expected
    )


def test_a_marker_of_an_unlabelled_cell_moves_with_its_utterance(read):
    table = "call,speaker,text,label\nc,A,One. Two.,n/a\nc,A,Three.,x\nc,B,Four.,n/a\n"
    in_sentences = read("a.csv", table, None, unit="sentence")
    assert list(in_sentences.source.markers) == [(0, "label"), (1, "label"), (3, "label")]
    assert list(read("a.csv", table, None, unit="turn").source.markers) == [(1, "label")]
