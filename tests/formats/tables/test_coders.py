"""Tables as coders leave them. Each case is tried as a workbook and as CSV."""

import csv
import io
from random import Random

import pytest
from samples import save_workbook

import maskestra
from maskestra import InputError


@pytest.fixture(params=["csv", "xlsx"])
def read(request, tmp_path):
    def read(text, **settings):
        path = tmp_path / f"coded.{request.param}"
        if request.param == "csv":
            path.write_text(text, "utf-8")
        else:
            save_workbook(path, coded=list(csv.reader(io.StringIO(text))))
        return list(maskestra.read(path, **settings))

    return read


def column(dialogues, key="text"):
    return [[utterance.get(key) for utterance in d.utterances] for d in dialogues]


def test_a_row_without_a_turn_number_stays_where_it_is(read):
    dialogues = read("turn,text,parents[]\n,a,\n1),b,[]\n,c,1\n2.,d,1\n2,e,\n,f,\n")
    assert column(dialogues) == [list("abcdef")]
    assert column(dialogues, "turn") == [[None, "1", None, "2", "2", None]]
    assert dialogues[0].links == [{"source": 1, "target": 2}, {"source": 1, "target": 3}]


def test_a_blank_turn_among_sorted_rows_is_refused(read):
    with pytest.raises(InputError, match=r"(line 3|row 3, cell B3): the turn is blank"):
        read("text,turn\nlast,9\nsomewhere,\nfirst,1\n")


def test_an_error_cell_is_no_label_and_no_speaker(read, caplog):
    table = "call,speaker,text,code\n1,#REF!,a,#N/A\n1,Bo,#NAME?,ask\n1,Bo,c,#DIV/0!\n"
    assert read(table)[0].utterances == [
        {"text": "a"},
        {"speaker": "Bo", "text": "#NAME?", "code": "ask"},
        {"speaker": "Bo", "text": "c"},
    ]
    assert "4 cells with an error" in caplog.text
    assert column(read(table, missing=[]), "code") == [["#N/A", "ask", "#DIV/0!"]]
    assert column(read("turn,text\n1,a\n#REF!,b\n3,c\n"), "turn") == [["1", None, "3"]]
    with pytest.raises(InputError, match=r"(line 2|cell A2): the row names no dialogue"):
        read("call,text\n#N/A,a\n")


@pytest.mark.parametrize(
    "total",
    ["Total,,,,1", "TOTAL:,,,2,50%", ",,,Grand Total,1", ",Summe,,,1", "c1 Count,,,,=SUM(E2:E3)"],
)
def test_a_row_of_totals_is_left_out_and_counted(read, caplog, total):
    table = "call,turn,speaker,text,asks\nc1,1,Ana,Total,1\nc1,2,Count,3,0\n"
    assert column(read(f"{table}{total}\n")) == [["Total", "3"]]
    assert "4: left out 1 row of totals" in caplog.text


def test_a_table_with_totals_is_not_replaced_by_one_without(read, tmp_path):
    dialogues = read("call,text,asks\nc1,Why?,1\nTotal,,1\n")
    with pytest.raises(InputError, match="totals"):
        maskestra.write(dialogues, next(tmp_path.glob("coded.*")))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("call,text\n1,a\n2,b\nCall,Text\n1,c\n", '5: .*"1" is on both sides'),
        ("speaker,text\nAna,a\nspeaker,text\nBo,b\n", "4: the header is repeated"),
        ("turn,text\n1,a\nturn,text\n1,b\n", "4: the header is repeated"),
        ("call,speaker,text\n1,Ana,a\ncall,text,speaker\n2,b,Bo\n", "3: .*a second header"),
    ],
    ids=range(4),
)
def test_pasted_exports_never_run_together(read, table, message):
    with pytest.raises(InputError, match=message):
        read(table)


def test_a_dialogue_goes_on_below_a_repeated_header_if_its_turns_do(read):
    assert column(read("turn,text\n1,a\n,b\nturn,text\n2,c\n")) == [list("abc")]


SESSIONS = "Participant,session,{},text\nP1,1,T,a\nP1,1,C,b\nP1,2,T,c\nP2,1,T,d\nP2,1,C,e\n"


@pytest.mark.parametrize("who", ["speaker", "role"])
def test_each_participants_sessions_stay_apart_through_a_sheet(read, tmp_path, who):
    dialogues = read(SESSIONS.format(who))
    assert [d.id for d in dialogues] == ["P1/1", "P1/2", "P2/1"]
    assert dialogues[2].utterances[1] == {
        who: "C",
        "text": "e",
        "Participant": "P2",
        "session": "1",
    }
    maskestra.write(dialogues, tmp_path / "again.csv")
    assert column(maskestra.read(tmp_path / "again.csv")) == [["a", "b"], ["c"], ["d", "e"]]
    assert len(read(SESSIONS.format(who), columns={"dialogue": "session"})) == 2


def test_a_row_without_its_participant_is_refused_and_merges_no_sessions(read):
    with pytest.raises(InputError, match=r"(line 7|cell A7): the row names no dialogue"):
        read(SESSIONS.format("speaker") + ",1,T,f\n")


def test_participants_who_only_take_turns_share_their_session(read):
    table = "session,participant,role,text\n1,P1,host,a\n1,P2,guest,b\n1,P2,guest,c\n"
    assert column(read(table), "speaker") == [["P1", "P2", "P2"]]


@pytest.mark.parametrize("numbers", [("1", "2"), ("U01", "U02"), ("1.1", "1.2")])
def test_a_column_that_numbers_the_sentences_is_not_their_text(read, numbers):
    rows = "{},Hello there\n{},Hi\n".format(*numbers)
    assert column(read(f"sentence,transcript\n{rows}")) == [["Hello there", "Hi"]]
    with pytest.raises(InputError, match=r'"sentence" holds only numbers.*--columns\.text'):
        read(f"sentence,said\n{rows}")


@pytest.mark.parametrize("change", [str.upper, str.title])
def test_predictions_stay_predictions_when_the_headers_case_changes(read, change):
    header = (
        "call,text,act,predicted_act,predicted_act_probability,predicted_act_seen,"
        "parents[],predicted_parents[],dialogue.predicted_summary"
    )
    (dialogue,) = read(f"{change(header)}\n1,a,,ask,0.5,no,[],[],Short.\n1,b,,,,,1,1,\n")
    prediction = {"value": "ask", "probability": 0.5, "seen": "no"}
    assert dialogue.utterances == [
        {"text": "a", "predicted": {change("act"): prediction}},
        {"text": "b"},
    ]
    assert dialogue.links == [{"source": 0, "target": 1}]
    assert dialogue.predicted == {"links": dialogue.links, "summary": "Short."}


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["['ask', \"it's\"]", "['ask']", "[]", "tell"], [["ask", "it's"], ["ask"], [], ["tell"]]),
        (["['ask' 'tell']", '["ask"]'], [["ask", "tell"], ["ask"]]),
        (["[3, 4]", "[4]"], [[3, 4], [4]]),
        (["Ask+Tell", "Ask", "Tell + Greet"], [["Ask", "Tell"], ["Ask"], ["Tell", "Greet"]]),
        (["ask|tell", "tell"], [["ask", "tell"], ["tell"]]),
        (["C+", "C", "C-"], None),
        (["1+2", "1", "2"], None),
        (["Q+A", "talk"], None),
        (["[1]", "[laughs]", "see above"], None),
    ],
    ids=range(9),
)
def test_several_labels_in_a_cell_are_found_from_the_whole_column(read, cells, labels):
    table = io.StringIO()
    csv.writer(table).writerows([["text", "act"], *(["a", cell] for cell in cells)])
    assert column(read(table.getvalue()), "act") == [labels or cells]


def test_an_utterances_id_never_takes_the_place_of_the_dialogues(read, tmp_path):
    maskestra.write(read("call,id,text\nc1,7,a\nc2,8,b\n"), tmp_path / "again.csv")
    again = list(maskestra.read(tmp_path / "again.csv"))
    assert ([d.id for d in again], column(again, "id")) == (["c1", "c2"], [["7"], ["8"]])


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_survive_all_that_coders_do_to_a_table(read, seed):
    rng = Random(seed)
    names = ["Text", "Sum of Us", "O'Neil, Jr.", "李", "007", "Total Quality"]
    texts = ["Total", "42", "speaker", "#1", 'a "b"\nc', "TRUE", "[3]", "- so", "N/A"]
    header = ["", "Call", "Turn", "Speaker", "Text", "Code"]
    rows, expected = [["Study 4"], header], []
    for call in range(8):
        said = [(rng.choice(names), rng.choice(texts), rng.choice(["ask", None])) for _ in range(6)]
        expected.append(said)
        for turn, (name, text, code) in enumerate(said, 1):
            number = rng.choice(["", turn, f"{turn})"])
            rows.append(
                [len(rows), f"c{call}", number, name, text, code or rng.choice(["", "#N/A"])]
            )
        rows += rng.choice([[], [header], [[]], [["", "Total", "", "", "", 6]]])
    table = io.StringIO()
    csv.writer(table).writerows(rows)
    dialogues = read(table.getvalue())
    assert [
        [(u.speaker, u.text, u.get("Code")) for u in d.utterances] for d in dialogues
    ] == expected
