import pytest

import maskestra
from maskestra import InputError
from maskestra.dialogue import copies
from maskestra.weak import ABSTAIN, ATTACHED, NOT_ATTACHED, rule
from maskestra.weak.sets import gather
from maskestra.weak.votes import cast


def talk(*lines, **fields):
    said = [dict(zip(("speaker", "text"), line.split(": ", 1), strict=True)) for line in lines]
    return {"utterances": [u | {"event": u["speaker"] == "Server"} for u in said], **fields}


def voted(rules, dialogue, distance=10):
    """The votes on each (source, target)."""
    votes = cast(rules, copies([dialogue]), distance, "act")
    return {
        (j - d - 1, j): votes.patterns[votes.cells[j, d]].tolist()
        for j, d in zip(*votes.valid.nonzero(), strict=True)
    }


def links_of(dialogue, rules, **settings):
    (result,) = maskestra.attach([dialogue], rules, **settings)
    return {(link.source, link.target): link.relation for link in result.predicted["links"]}


FOUR = talk("A: one", "Server: two", "B: three", "a: four")


def test_a_rule_sees_units_in_order_and_near_candidates_first():
    seen = []
    watch = rule(lambda pair: seen.append((pair.source.index, pair.target.index)))
    voted([watch], FOUR, distance=2)
    assert seen == [(0, 1), (1, 2), (0, 2), (2, 3), (1, 3)]


def test_votes_are_numbered_as_in_the_paper():
    answers = [ATTACHED, NOT_ATTACHED, ABSTAIN, True, False, None]
    rules = [rule(lambda pair, answer=answer: answer) for answer in answers]
    assert voted(rules, FOUR)[0, 1] == [1, -1, 0, 1, -1, 0]


@pytest.mark.parametrize(
    ("settings", "pairs"),
    [
        ({"ends": "LL"}, {(0, 2), (0, 3), (2, 3)}),
        ({"ends": "NLL"}, {(1, 2), (1, 3)}),
        ({"ends": "LNL"}, {(0, 1)}),
        ({"ends": "LL", "nearest": True}, {(0, 2), (2, 3)}),
        (
            {"source": lambda u: u.speaker == "a", "target": lambda u: "o" in u.text},
            {(0, 1), (0, 3)},
        ),
    ],
)
def test_a_rule_abstains_outside_its_settings(settings, pairs):
    always = rule(**settings)(lambda pair: ATTACHED)
    assert {pair for pair, votes in voted([always], FOUR).items() if votes == [1]} == pairs


def test_a_rule_reads_the_links_made_so_far_whatever_the_order_of_rules():
    same = rule(relation="same")(lambda pair: pair.same_speaker or pair.distance == 2 or None)
    after = rule(lambda pair: any(x.relation == "same" for x in pair.target.parents) or None)
    assert {pair for pair, votes in voted([same, after], FOUR).items() if votes[1]} == {(0, 3)}
    assert {pair for pair, votes in voted([after, same], FOUR).items() if votes[0]} == {(0, 3)}


def test_a_rule_reads_fields_and_acts_but_cannot_reach_gold_links():
    dialogue = talk("A: Don't go", "B: ok", room=7, links=[{"source": 0, "target": 1}])
    dialogue["links_annotated"] = [1]
    dialogue["utterances"][0] |= {"start": 1.5, "act": "Offer"}
    dialogue["utterances"][1] |= {"predicted": {"act": {"value": "Accept", "probability": 0.6}}}
    seen = []
    voted([rule(seen.append)], dialogue)
    (pair,) = seen
    assert dict(pair.fields) == {"room": 7}
    assert (pair.source["start"], pair.source.words) == (1.5, ["dont", "go"])
    assert [unit.acts for unit in pair.dialogue] == [{"offer"}, {"accept"}]
    assert pair.target.parents == pair.source.children == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 0", r"The rule mine failed on dialogue 1, utterance 2: it returned 0"),
        ("return pair.source['start']", r"KeyError: 'start' \(.*mine.py, line 4\)"),
        ("return (", r"mine.py cannot be loaded: SyntaxError.*line 4"),
    ],
)
def test_a_broken_rule_is_named_with_its_line(tmp_path, body, message):
    source = f"from maskestra.weak import rule\n@rule\ndef mine(pair):\n    {body}\n"
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        links_of(FOUR, tmp_path / "mine.py")


@pytest.mark.parametrize(
    "settings", [{"ends": ["LL"]}, {"relation": ["a"]}, {"name": 3}, {"source": "judge"}]
)
def test_a_wrong_setting_of_a_rule_is_refused(settings):
    with pytest.raises(InputError, match="A rule's"):
        rule(**settings)


def test_files_of_one_name_lists_of_rules_and_repeated_sets_all_load(tmp_path):
    source = "from maskestra.weak import rule\nR = [rule(name='r')(lambda p: None) for _ in 'ab']\n"
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "json.py").write_text(source)
    rules = gather([tmp_path / "a/json.py", tmp_path / "b/json.py", "catan", "catan"])
    assert [rule.name for rule in rules[:4]] == ["r", "r#2", "r#3", "r#4"]
    assert len(rules) == 4 + 17


def test_catan_has_the_rules_of_table_1():
    table = {
        "question-answer": "LL NLNL",
        "result": "NLNL LNL LL NLL",
        "continuation": "LL NLNL",
        "sequence": "NLL NLNL",
        "comment": "LL NLL",
        "conditional": "LL",
        "elaboration": "LL NLNL",
        "acknowledgement": "LL",
        "contrast": "LL",
    }
    expected = [(relation, ends) for relation, kinds in table.items() for ends in kinds.split()]
    assert [(rule.relation, rule.ends) for rule in gather(["catan"])] == expected


@pytest.mark.parametrize("label_model", ["rivals", "snorkel", "paper"])
def test_a_single_short_chat_gets_good_links(label_model):
    chat = talk(
        "Ana: Does anyone have the slides?",
        "Bo: no",
        "Cy: sorry, not me",
        "Dev: yes, on my laptop",
        "Dev: but they are last week's",
        "Ana: Dev, can you mail them?",
        "Bo: lol",
        "Dev: sure",
    )
    found = links_of(chat, "chat", label_model=label_model)
    assert found.keys() >= {(0, 1), (0, 2), (0, 3), (3, 4), (5, 7)}
    assert found[0, 2] == "question-answer"


def test_catan_follows_a_turn_of_the_game():
    game = talk(
        "Server: It's Ana's turn to roll the dice.",
        "Server: Ana rolled a 2 and a 4.",
        "Server: Bo gets 1 ore.",
        "Server: Cy gets 2 wood.",
        "Ana: anyone got wood for sheep?",
        "Bo: nope",
        "Cy: sure",
        "Server: Ana made an offer to trade 1 sheep for 1 wood.",
        "Server: from Cy",
        "Server: Ana traded 1 sheep for 1 wood from Cy.",
    )
    assert links_of(game, "catan") == {
        (0, 1): "result",
        (1, 2): "result",
        (2, 3): "continuation",
        (2, 4): "sequence",
        (4, 5): "question-answer",
        (4, 6): "question-answer",
        (6, 7): "result",
        (7, 8): "elaboration",
        (7, 9): "question-answer",
    }


def test_catan_uses_acts_where_the_words_say_nothing():
    game = talk("Ana: lumber going cheap", "Bo: the board is huge", "Cy: count me in")
    assert (0, 2) not in links_of(game, "catan")
    for utterance, act in zip(game["utterances"], ["Offer", "Other", "Accept"], strict=True):
        utterance["predicted"] = {"label": {"value": act}}
    assert links_of(game, "catan", acts="label")[0, 2] == "question-answer"


@pytest.mark.parametrize("rules", ["chat", "catan"])
def test_the_sets_manage_without_speakers_or_words(rules):
    texts = ["", "?", None, "好的", "or", "yes", " ", "if,"]
    dialogue = {"utterances": [{"text": t, "event": n % 3 == 2} for n, t in enumerate(texts * 2)]}
    assert {target for _, target in links_of(dialogue, rules)} == set(range(1, 16))
