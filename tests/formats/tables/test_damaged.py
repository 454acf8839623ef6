"""Whatever is typed into a table, it is refused or each of its words is kept."""

import json
import re
from random import Random

import pytest

import maskestra
from maskestra import InputError

TABLES = {
    "coded": "participant,session,turn,speaker,text,act,reply_to_turn\n"
    "P1,1,1,Ana,Hello there,ask+tell,\nP1,1,,Ben,Good morning,ask,1\nP2,1,1,Ana,Welcome,#N/A,\n",
    "transcripts": 'id,dialogue,topics\n1,"Ana: Hello there\nBen: Good morning","[\'boats\']"\n',
    "messages": "id,messages\n1,\"[{'role': 'user', 'content': 'Hello there', 'mood': 'calm'}]\"\n",
    "annotations": "id,annotator,annotation_id,text,act\n"
    '1,1,1,Hello there,"{""choices"": [""ask"", ""tell""]}"\n1,2,2,Hello there,greet\n',
}
PIECES = ["", "\n", ",", "'", "[", "]", "{", ":", "+", "0", "-1", "1e999", "\\", "\\ud800", "None"]
WORDS = re.compile(r"\b(?:Hello|there|Good|morning|Welcome|ask|tell|greet|boats|calm)\b")


@pytest.mark.parametrize("name", TABLES)
def test_a_damaged_table_loses_no_word_or_is_refused(tmp_path, name):
    rng = Random(name)
    header, _, whole = TABLES[name].partition("\n")
    were_read = 0
    for _ in range(300):
        start = rng.randrange(len(whole))
        body = whole[:start] + rng.choice(PIECES) + whole[start + rng.choice([0, 1, 3]) :]
        (tmp_path / "a.csv").write_text(f"{header}\n{body}")
        try:
            kept = json.dumps(list(maskestra.read(tmp_path / "a.csv")))
        except InputError as error:
            assert "a.csv" in str(error)
            continue
        were_read += 1
        words = WORDS.findall(re.sub(r"\\\w+", "", body))  # a backslash escapes what follows
        assert [word for word in words if word not in kept] == [], body
    assert were_read > 50
