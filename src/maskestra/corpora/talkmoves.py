"""TalkMoves: the sheet of 63 maths lessons, in which each sentence of a teacher has a talk move."""

from collections.abc import Iterator
from pathlib import Path

from maskestra.corpora.splits import split_of_few
from maskestra.dialogue import Dialogue, Utterance

FILE = "test_data_63.xlsx"
ROLES = {"T": "teacher", "S": "student"}
MOVES = [  # in the order of the sheet's numbers
    "none",
    "keeping everyone together",
    "getting students to relate",
    "restating",
    "revoicing",
    "pressing for accuracy",
    "pressing for reasoning",
]


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each lesson with its split. Rows without a sentence are left out."""
    import pandas

    sheet = pandas.read_excel(folder / FILE, engine="calamine", dtype=str, keep_default_na=False)
    for name, rows in sheet[sheet.Sentence.str.strip() != ""].groupby("Transcript", sort=False):
        utterances = []
        for row in rows.itertuples():
            role = ROLES[row.Speaker]
            utterance = Utterance(speaker=row.Speaker, role=role, text=row.Sentence.strip())
            if role == "teacher" and row.Tag:
                utterance["move"] = MOVES[int(row.Tag)]
            utterances.append(utterance)
        id = name.removesuffix(".xlsx")
        yield split_of_few(f"talkmoves {id}"), Dialogue(id=id, utterances=utterances)
