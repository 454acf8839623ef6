"""Oyez's US Supreme Court arguments. A section of a transcript is a dialogue, split by case.

The summary is the case's legal question. References are not annotated: they are derived, as the
amendments that the question and the conclusion name.
"""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from maskestra.corpora.constitution import amendments_in
from maskestra.corpora.splits import split_of
from maskestra.dialogue import Dialogue, Utterance

TERMS = range(2005, 2025)
FILES = [f"{term}.*.json" for term in TERMS]  # the cases and their transcripts
# An advocate has the role that their description names first.
SIDES = {
    "amicus": "amic(us|i)",
    "petitioner": "petitioner|appellant|plaintiff|applicant",
    "respondent": "respondent|appellee|defendant",
}


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each section of each argument with its split."""
    transcripts = [file for term in TERMS for file in folder.glob(f"{term}.*-t[0-9][0-9].json")]
    argued: set[int] = set()  # cases that were heard together share a transcript
    for file in sorted(transcripts):
        name = file.stem.rpartition("-")[0]
        case = msgspec.json.decode((folder / f"{name}.json").read_bytes())
        argument = msgspec.json.decode(file.read_bytes())
        if argument["id"] in argued:
            continue
        argued.add(argument["id"])

        question = _plain(case.get("question"))
        conclusion = _plain(case.get("conclusion"))
        fields = {"case": name, "references": amendments_in(f"{question}. {conclusion}")}
        if question:
            fields["summary"] = question
        advocates = {
            entry["advocate"]["identifier"]: _side(entry.get("advocate_description") or "")
            for entry in case.get("advocates") or []
            if entry and entry.get("advocate")
        }
        sections = (argument.get("transcript") or {}).get("sections") or []
        for number, section in enumerate(sections, 1):
            utterances = [_utterance(turn, advocates) for turn in section.get("turns") or []]
            if utterances:
                dialogue = Dialogue(id=f"{file.stem}-{number}", utterances=utterances, **fields)
                yield split_of(f"scotus {case['docket_number']}"), dialogue


def _plain(markup: str | None) -> str:
    text = html.unescape(markup or "")  # first, since some of the tags are themselves escaped
    text = re.sub(r"</?(p|li|ol|ul|br)\b[^>]*>", " ", text)
    return " ".join(re.sub(r"</?[a-zA-Z][^>]*>", "", text).split())


def _side(description: str) -> str:
    found = {side: re.search(words, description, re.IGNORECASE) for side, words in SIDES.items()}
    places = {side: match.start() for side, match in found.items() if match}
    return min(places, key=places.__getitem__, default="advocate")


def _utterance(turn: dict[str, Any], advocates: dict[str, str]) -> Utterance:
    text = " ".join(block["text"] for block in turn.get("text_blocks") or [])
    speaker = turn.get("speaker")
    if not speaker:
        return Utterance(text=text)
    # Advocates come first: someone who later joined the Court is marked as a justice throughout.
    justice = "scotus_justice" in str(speaker.get("roles"))  # a list or an object
    role = advocates.get(speaker["identifier"], "justice" if justice else "advocate")
    return Utterance(speaker=speaker["name"], role=role, text=text)
