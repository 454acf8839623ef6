"""Persuasion for Good: the 300 annotated chats, in which one person asks another to donate."""

from collections.abc import Iterator
from pathlib import Path

from maskestra.corpora.splits import split_of_few
from maskestra.dialogue import Dialogue, Utterance

FILE = "300_dialog.xlsx"
ROLES = {"0": "persuader", "1": "persuadee"}
STRATEGIES = {  # the makers' ten; the persuader's other acts, such as greetings, count as none
    "logical-appeal",
    "emotion-appeal",
    "credibility-appeal",
    "foot-in-the-door",
    "self-modeling",
    "personal-story",
    "donation-information",
    "source-related-inquiry",
    "task-related-inquiry",
    "personal-related-inquiry",
}


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each chat with its split."""
    import pandas

    sheet = pandas.read_excel(folder / FILE, engine="calamine", dtype=str, keep_default_na=False)
    for id, rows in sheet.groupby("B2", sort=False):
        utterances = []
        for row in rows.itertuples():
            role = ROLES[row.B4]
            utterance = Utterance(speaker=role, role=role, text=row.Unit.strip())
            if role == "persuader":
                utterance["strategy"] = row.er_label_1 if row.er_label_1 in STRATEGIES else "none"
            utterances.append(utterance)
        yield split_of_few(f"persuasion {id}"), Dialogue(id=id, utterances=utterances)
