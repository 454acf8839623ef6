"""The AMI corpus's manual annotations, in NXT's XML: the 138 meetings whose members play roles."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, parse

from maskestra.dialogue import Dialogue, Utterance

NITE = "{http://nite.sourceforge.net/}"
ROLES = {
    "PM": "project manager",
    "ME": "marketing expert",
    "UI": "interface designer",
    "ID": "industrial designer",
}
SPLITS = {"training": "train", "development": "val", None: "test"}


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    types = parse(folder / "ontologies/da-types.xml").iter("da-type")
    acts = {
        kind.attrib[f"{NITE}id"]: kind.get("gloss") for kind in types if kind.get("name") != "unlab"
    }
    for meeting in parse(folder / "corpusResources/meetings.xml").iter("meeting"):
        name = meeting.attrib["observation"]
        if meeting.get("type") != "scenario":
            continue
        utterances = [
            utterance
            for speaker in meeting.iter("speaker")
            for utterance in _said(folder, f"{name}.{speaker.get('nxt_agent')}", speaker, acts)
        ]
        dialogue = Dialogue(id=name, utterances=sorted(utterances, key=lambda u: u["start"]))
        if (file := folder / f"abstractive/{name}.abssumm.xml").exists():
            sentences = parse(file).iterfind("abstract/sentence")
            dialogue["summary"] = " ".join((s.text or "").strip() for s in sentences)
        yield SPLITS[meeting.get("seen_type")], dialogue


def _said(
    folder: Path, stem: str, speaker: Element, acts: dict[str, str | None]
) -> Iterator[Utterance]:
    """A speaker's dialogue acts or, in a meeting that has none, their sentences."""
    marks = list(parse(folder / f"words/{stem}.words.xml").getroot())
    for span, act in _spans(folder / f"dialogueActs/{stem}.dialog-act.xml", marks, acts):
        if words := [mark for mark in span if mark.tag == "w" and mark.text]:
            text = "".join(" " * (word.get("punc") != "true") + (word.text or "") for word in words)
            times = [
                float(x)
                for mark in span
                for key in ("starttime", "endtime")
                if (x := mark.get(key))
            ]
            utterance = Utterance(
                speaker=speaker.get("global_name"), role=ROLES[speaker.attrib["role"]]
            )
            utterance.update(text=text.strip(), start=min(times), end=max(times))
            yield Utterance(utterance | ({"act": act} if act else {}))


def _spans(
    file: Path, marks: list[Element], acts: dict[str, str | None]
) -> Iterator[tuple[list[Element], str | None]]:
    if not file.exists():
        ends = [n + 1 for n, mark in enumerate(marks) if mark.text in (".", "?", "!")]
        for start, stop in zip([0, *ends], [*ends, len(marks)], strict=True):
            yield marks[start:stop], None
        return
    place = {mark.get(f"{NITE}id"): number for number, mark in enumerate(marks)}
    for act in parse(file).iter("dact"):
        kinds, ids = (_ids(act.find(f"{NITE}{tag}")) for tag in ("pointer", "child"))
        if ids:
            yield marks[place[ids[0]] : place[ids[-1]] + 1], acts.get(kinds[0]) if kinds else None


def _ids(link: Element | None) -> list[str]:
    return [] if link is None else re.findall(r"id\(([^)]+)\)", link.attrib["href"])
