"""Read a ConvoKit corpus: a folder with files of utterances, speakers and conversations."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from maskestra.dialogue import Dialogue, Label
from maskestra.errors import InputError
from maskestra.formats.format import JSON, File, Format
from maskestra.formats.settings import Reading
from maskestra.formats.tables.grouping import grouped
from maskestra.formats.text import plain
from maskestra.formats.values import value_in

COMPANIONS = ("conversations.json", "speakers.json", "users.json", "corpus.json", "index.json")
# The keys that do not become fields as they stand. Older corpora have root, reply-to and user.
_NO_FIELDS = {"conversation_id", "root", "reply_to", "reply-to", "speaker", "user"}
_NO_FIELDS |= {"meta", "vectors"}

Record = dict[str, Any]


def is_corpus(path: Path) -> bool:
    """Whether this is the file of a corpus's utterances."""
    has_the_name = plain(path).name in ("utterances.jsonl", "utterances.json")
    return has_the_name and any(_companion(path, name) for name in COMPANIONS)


def _companion(path: Path, name: str) -> Path | None:
    """The file of that name beside `path`, gzipped or not."""
    candidates = [path.with_name(name), path.with_name(f"{name}.gz")]
    return next(filter(Path.exists, candidates), None)


def fits(file: File) -> bool:
    """Whether the file has the name and the neighbours of a corpus's utterances."""
    return is_corpus(file.path) and "utterances" not in file.first_object


def companions(files: set[Path]) -> set[Path]:
    """The other files of a corpus's folder."""
    corpora = {file.parent for file in files if is_corpus(file)}
    return {file for file in files if file.parent in corpora and not is_corpus(file)}


def read(file: File) -> Iterator[Dialogue]:
    """One dialogue for each conversation."""
    path, reading = file.path, file.reading
    conversations = _meta(_companion(path, "conversations.json"), reading)
    speakers = _meta(_companion(path, "speakers.json") or _companion(path, "users.json"), reading)

    def with_conversation_ids() -> Iterator[tuple[str, str, Record]]:
        for record, where in file.records():
            keys = record if isinstance(record, dict) else {}
            id = keys.get("conversation_id", keys.get("root"))
            if not isinstance(id, Label):
                raise InputError(f'{where}: expected an object with a "conversation_id".')
            yield str(id), where, record

    for id, rows in grouped(with_conversation_ids):
        if all(isinstance(record.get("timestamp"), int | float) for _, record in rows):
            rows.sort(key=lambda row: row[1]["timestamp"])
        raw: Record = {"id": id, "utterances": [_utterance(record, speakers) for _, record in rows]}
        raw |= _links(rows, file)
        raw |= _renamed_apart(conversations.get(id, {}), raw)
        yield Dialogue.parse(raw, rows[0][0])


def _utterance(record: Record, speakers: dict[str, Record]) -> Record:
    speaker = record.get("speaker", record.get("user"))
    utterance = {"speaker": speaker}
    for key, value in record.items():
        if key not in _NO_FIELDS and value is not None:
            utterance[key] = value
    utterance["text"] = record.get("text")
    meta = record["meta"] if isinstance(record.get("meta"), dict) else {}
    fields = _renamed_apart(meta, utterance)
    about_speaker = speakers.get(str(speaker), {})
    if "role" in about_speaker:
        utterance["role"] = about_speaker["role"]
    return utterance | fields


def _links(rows: list[tuple[str, Record]], file: File) -> Record:
    """The `links`. An utterance whose parent has been deleted counts as not annotated."""
    indices = {str(record.get("id")): index for index, (_, record) in enumerate(rows)}
    links = []
    annotated = []
    for index, (_, record) in enumerate(rows):
        parent = record.get("reply_to", record.get("reply-to"))
        if parent in (None, ""):
            annotated.append(index)
        elif str(parent) in indices:
            annotated.append(index)
            links.append({"source": indices[str(parent)], "target": index})
        else:
            file.leave_out("broken link")
    if not links:
        return {}
    if len(annotated) == len(rows):
        return {"links": links}
    return {"links": links, "links_annotated": annotated}


def _renamed_apart(meta: Record, taken: Record) -> Record:
    """The metadata, with `_` after each key that is taken."""
    return {f"{key}_" if key in taken else key: value for key, value in meta.items()}


def _meta(path: Path | None, reading: Reading) -> dict[str, Record]:
    """The metadata of speakers or conversations, by id. Newer corpora keep it under "meta"."""
    given = value_in(path, reading.encoding) if path else {}
    if not isinstance(given, dict) or not all(isinstance(x, dict) for x in given.values()):
        raise InputError(f"{path}: expected an object with an object for each id.")
    return {
        id: entry["meta"] if isinstance(entry.get("meta"), dict) else entry
        for id, entry in given.items()
    }


FORMAT = Format("convokit", JSON, fits, read, companions=companions)
