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
# An advocate has the role that their description names first.
SIDES = {
    "amicus": "amic(us|i)",
    "petitioner": "petitioner|appellant|plaintiff|applicant",
    "respondent": "respondent|appellee|defendant",
}


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    argued: set[int] = set()  # cases that were heard together share a transcript
    for file in sorted(f for term in TERMS for f in folder.glob(f"{term}.*-t[0-9][0-9].json")):
        name = file.stem.rpartition("-")[0]
        case, argument = (
            msgspec.json.decode(f.read_bytes()) for f in (folder / f"{name}.json", file)
        )
        if argument["id"] in argued:
            continue
        argued.add(argument["id"])
        question, conclusion = (_plain(case.get(key)) for key in ("question", "conclusion"))
        known = {"case": name, "references": amendments_in(f"{question}. {conclusion}")}
        known |= {"summary": question} if question else {}
        advocates = {
            entry["advocate"]["identifier"]: _side(entry.get("advocate_description") or "")
            for entry in case.get("advocates") or []
            if entry and entry.get("advocate")
        }
        for number, section in enumerate(
            (argument.get("transcript") or {}).get("sections") or [], 1
        ):
            if utterances := [_utterance(turn, advocates) for turn in section.get("turns") or []]:
                dialogue = Dialogue(id=f"{file.stem}-{number}", utterances=utterances, **known)
                yield split_of(f"scotus {case['docket_number']}"), dialogue


def _plain(markup: str | None) -> str:
    text = html.unescape(markup or "")  # first, since some of the tags are themselves escaped
    text = re.sub(r"</?(p|li|ol|ul|br)\b[^>]*>", " ", text)
    return " ".join(re.sub(r"</?[a-zA-Z][^>]*>", "", text).split())


def _side(description: str) -> str:
    found = {side: re.search(words, description, re.IGNORECASE) for side, words in SIDES.items()}
    return min(((m.start(), side) for side, m in found.items() if m), default=(0, "advocate"))[1]


def _utterance(turn: dict[str, Any], advocates: dict[str, str]) -> Utterance:
    text = " ".join(block["text"] for block in turn.get("text_blocks") or [])
    if not (speaker := turn.get("speaker")):
        return Utterance(text=text)
    # Advocates come first: someone who later joined the Court is marked as a justice throughout.
    justice = "scotus_justice" in str(speaker.get("roles"))  # a list or an object
    role = advocates.get(speaker["identifier"], "justice" if justice else "advocate")
    return Utterance(speaker=speaker["name"], role=role, text=text)
