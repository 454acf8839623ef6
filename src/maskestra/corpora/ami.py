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
FILES = [
    "ontologies/da-types.xml",
    "corpusResources/meetings.xml",
    "abstractive/*.abssumm.xml",
    "words/*.words.xml",
    "dialogueActs/*.dialog-act.xml",
]


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each meeting with its split, its utterances in order of their start."""
    acts = {
        kind.attrib[f"{NITE}id"]: kind.get("gloss")
        for kind in parse(folder / "ontologies/da-types.xml").iter("da-type")
        if kind.get("name") != "unlab"
    }
    for meeting in parse(folder / "corpusResources/meetings.xml").iter("meeting"):
        if meeting.get("type") != "scenario":
            continue
        name = meeting.attrib["observation"]
        utterances: list[Utterance] = []
        for speaker in meeting.iter("speaker"):
            utterances += _utterances(folder, f"{name}.{speaker.get('nxt_agent')}", speaker, acts)
        utterances.sort(key=lambda utterance: utterance["start"])
        dialogue = Dialogue(id=name, utterances=utterances)
        summary = folder / f"abstractive/{name}.abssumm.xml"
        if summary.exists():
            sentences = parse(summary).iterfind("abstract/sentence")
            dialogue["summary"] = " ".join((sentence.text or "").strip() for sentence in sentences)
        yield SPLITS[meeting.get("seen_type")], dialogue


def _utterances(
    folder: Path, stem: str, speaker: Element, acts: dict[str, str | None]
) -> Iterator[Utterance]:
    """A speaker's dialogue acts or, in a meeting that has none, their sentences."""
    tokens = list(parse(folder / f"words/{stem}.words.xml").getroot())  # words, noises and gaps
    for span, act in _spans(folder / f"dialogueActs/{stem}.dialog-act.xml", tokens, acts):
        words = [token for token in span if token.tag == "w" and token.text]
        if not words:
            continue
        stamps = [token.get(key) for token in span for key in ("starttime", "endtime")]
        times = [float(stamp) for stamp in stamps if stamp]
        utterance = Utterance(
            speaker=speaker.get("global_name"),
            role=ROLES[speaker.attrib["role"]],
            text="".join(map(_spaced, words)).strip(),
            start=min(times),
            end=max(times),
        )
        if act:
            utterance["act"] = act
        yield utterance


def _spaced(word: Element) -> str:
    return f"{word.text}" if word.get("punc") == "true" else f" {word.text}"


def _spans(
    file: Path, tokens: list[Element], acts: dict[str, str | None]
) -> Iterator[tuple[list[Element], str | None]]:
    """The tokens of each utterance, and its act."""
    if not file.exists():
        ends = [number for number, token in enumerate(tokens, 1) if token.text in (".", "?", "!")]
        for start, stop in zip([0, *ends], [*ends, len(tokens)], strict=True):
            yield tokens[start:stop], None
        return
    place = {token.get(f"{NITE}id"): number for number, token in enumerate(tokens)}
    for element in parse(file).iter("dact"):
        kinds = _ids(element.find(f"{NITE}pointer"))
        ids = _ids(element.find(f"{NITE}child"))
        if ids:
            act = acts.get(kinds[0]) if kinds else None
            yield tokens[place[ids[0]] : place[ids[-1]] + 1], act


def _ids(link: Element | None) -> list[str]:
    return [] if link is None else re.findall(r"id\(([^)]+)\)", link.attrib["href"])
