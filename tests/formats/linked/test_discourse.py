import json

import pytest

import maskestra
from maskestra import InputError

EDUS = [{"speaker": "Server", "text": "Bo rolled a 7"}, {"speaker": "Bo", "text": "yay", "turn": 2}]
TURNS = [
    ("Server", [("NonplayerSegment", "Ana rolled a 3.")]),
    ("Ana", [("Offer", "anyone got ore?"), ("Offer", "for café wood")]),
    ("Bo", [("Refusal", "no"), ("Strategic_comment", "never")]),
    ("Server", [("NonplayerSegment", "Bo rolled a 9.")]),
]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_edus_and_relations(tmp_path, name):
    relations = [
        {"x": 0, "y": 1, "type": kind} for kind in ("QAP", "Question_answer_pair", "Q_Elab")
    ]
    record = {"id": "g", "edus": EDUS, "relations": relations}
    (tmp_path / name).write_text(json.dumps([record] if name == "a.json" else record))
    (dialogue,) = maskestra.read(tmp_path / name)
    assert dialogue.utterances == [EDUS[0] | {"event": True}, EDUS[1]]
    assert [link.relation for link in dialogue.links] == ["question-answer"] * 2 + ["q-elab"]
    assert (dialogue.links[0].source, dialogue.links[0].target) == (0, 1)
    assert dialogue.keys() == {"id", "utterances", "links"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"edus": []},\n{"edus": [}]', "a.json, line 2: not JSON"),
        ('{"edus": []}\n{"edus": []}', "end the name in .jsonl"),
        ('[{"edus": [], "relations": [{"x": 0, "y": 3}]}]', "item 1: a link's source is 0"),
        ('[{"edus": [], "relations": [[0, 1]]}]', 'needs an "x" and a "y"'),
        ('[{"edus": 3}]', '"edus" must be a list'),
        ("[]", "holds no dialogues"),
    ],
)
def test_bad_json(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=message):
        list(maskestra.read(tmp_path / "a.json"))


def element(tag, id, kind, position, **features):
    given = "".join(f'<feature name="{name}">{x}</feature>' for name, x in features.items())
    about = (
        f"<characterisation><type>{kind}</type><featureSet>{given}</featureSet></characterisation>"
    )
    return f'<{tag} id="{id}">{about}<positioning>{position}</positioning></{tag}>'


def unit(id, kind, start, end, **features):
    ends = {"start": start, "end": end}
    position = "".join(f'<{k}><singlePosition index="{x}"/></{k}>' for k, x in ends.items())
    return element("unit", id, kind, position, **features)


def members(tag, *ids):
    return "".join(f'<{tag} id="{id}"/>' for id in ids)


@pytest.fixture
def game(tmp_path):
    """One part of a situated game in its three stages. Its last turn is a dialogue of its own."""
    text, shared, segments, acts = " ", [], [], []
    for number, (speaker, parts) in enumerate(TURNS, 1):
        start, text = len(text), text + f"{number} : {speaker} : "
        for act, words in parts:
            span, event = (len(text), len(text + words)), speaker == "Server"
            segments.append(unit(f"s{len(segments)}", act if event else "Segment", *span))
            to = "Please choose..." if speaker == "Bo" else "Bo, Cy"
            acts.append(unit(f"s{len(acts)}", act, span[0], span[1] + 1, Addressee=to))
            text += words + " "
        kind = "NonplayerTurn" if speaker == "Server" else "Turn"
        shared.append(unit(f"t{number}", kind, start, len(text) - 1, Emitter=speaker))
    shared += [unit("d2", "Dialogue", start, len(text)), unit("d1", "Dialogue", 0, start - 1)]
    structure = [
        element("schema", "c1", "Complex_discourse_unit", members("embedded-unit", "s2", "s1")),
        element(
            "schema",
            "c2",
            "Complex_discourse_unit",
            members("embedded-unit", "s4") + members("embedded-schema", "c3"),
        ),
        element("schema", "c3", "Complex_discourse_unit", members("embedded-unit", "s3")),
        element("relation", "r1", "Question-answer_pair", members("term", "c1", "c2")),
        element("relation", "r2", "Sequence", members("term", "s0", "c1")),
        element("relation", "r3", "Result", members("term", "s4", "s5")),
    ]
    stages = {
        "unannotated": segments,
        "units/SILVER": acts,
        "discourse/GOLD": segments[::-1] + structure,
        "discourse/ann": segments,
    }
    for stage, own in stages.items():
        (folder := tmp_path / "game1" / stage).mkdir(parents=True)
        (folder / "p.aa").write_text(f"<annotations>{''.join(shared + own)}</annotations>")
    (tmp_path / "game1/unannotated/p.ac").write_text(text, "utf-8")
    return tmp_path / "game1"


@pytest.mark.parametrize("path", [".", "discourse/GOLD/p.aa"])
def test_glozz_stages_are_joined_and_complex_units_stand_for_their_head(game, path, caplog):
    first, second = maskestra.read(game / path)
    assert first.utterances == [
        {"speaker": "Server", "text": "Ana rolled a 3.", "event": True},
        {"speaker": "Ana", "text": "anyone got ore?", "act": "Offer", "addressees": ["Bo", "Cy"]},
        {"speaker": "Ana", "text": "for café wood", "act": "Offer", "addressees": ["Bo", "Cy"]},
        {"speaker": "Bo", "text": "no", "act": "Refusal"},
        {"speaker": "Bo", "text": "never", "act": "Other"},
    ]
    assert [tuple(link.values()) for link in first.links] == [
        (1, 3, "question-answer"),
        (0, 1, "sequence"),
    ]
    assert (second.id, second["game"], second.links) == ("p-2", "game1", [])
    assert "1 relations between two dialogues" in caplog.text


def test_dialogues_of_events_alone_can_be_dropped(game):
    assert [d.id for d in maskestra.read(game, drop_event_only=True)] == ["p-1"]


def test_an_unannotated_stage_is_unlabelled(game):
    assert [d.links for d in maskestra.read(game / "unannotated")] == [None, None]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("discourse/GOLD/p.aa", "</annotations>", "", "not a Glozz file.*line 1"),
        ("discourse/GOLD/p.aa", '<term id="s0"/>', '<term id="x"/>', "ends at x"),
        ("discourse/GOLD/p.aa", '<term id="s0"/>', "", "r2 does not have two ends"),
        ("discourse/GOLD/p.aa", 'index="0"', 'index="a"', "d1 has no start and end"),
        ("unannotated/p.ac", "Bo rolled a 9.", "", "s5 lies outside the text"),
    ],
)
def test_bad_glozz(game, file, old, new, message):
    (game / file).write_text((game / file).read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        list(maskestra.read(game))
