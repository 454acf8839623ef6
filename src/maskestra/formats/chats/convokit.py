"""A ConvoKit corpus: a folder with its utterances, speakers and conversations in files apart."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from maskestra.dialogue import Dialogue, Label
from maskestra.errors import InputError
from maskestra.formats.settings import Reading
from maskestra.formats.tables.grouping import grouped
from maskestra.formats.text import plain
from maskestra.formats.values import value_in

COMPANIONS = ("conversations.json", "speakers.json", "users.json", "corpus.json", "index.json")
_OWN = ("conversation_id", "root", "reply_to", "reply-to", "speaker", "user", "meta", "vectors")


def is_corpus(path: Path) -> bool:
    """Whether this is the file of a corpus's utterances."""
    named = plain(path).name in ("utterances.jsonl", "utterances.json")
    return named and any(_companion(path, name) for name in COMPANIONS)


def _companion(path: Path, name: str) -> Path | None:
    return next((p for end in ("", ".gz") if (p := path.with_name(name + end)).exists()), None)


def read(
    records: Callable[[], Iterable[tuple[Any, str]]], path: Path, reading: Reading
) -> Iterator[Dialogue]:
    conversations = _meta(_companion(path, "conversations.json"), reading)
    speakers = _meta(_companion(path, "speakers.json") or _companion(path, "users.json"), reading)

    def keyed() -> Iterator[tuple[str, str, Any]]:
        for record, where in records():
            own = record if isinstance(record, dict) else {}
            if not isinstance(name := own.get("conversation_id", own.get("root")), Label):
                raise InputError(f'{where}: expected an object with a "conversation_id".')
            yield str(name), where, record

    for name, said in grouped(keyed):
        times = [record.get("timestamp") for _, record in said]
        if all(isinstance(time, int | float) for time in times):
            said.sort(key=lambda row: row[1]["timestamp"])
        places = {str(record.get("id")): place for place, (_, record) in enumerate(said)}
        utterances, links = [], []
        for place, (where, record) in enumerate(said):
            speaker = record.get("speaker", record.get("user"))
            role = {k: x for k, x in speakers.get(str(speaker), {}).items() if k == "role"}
            meta = record["meta"] if isinstance(record.get("meta"), dict) else {}
            others = {key: x for key, x in record.items() if key not in _OWN and x is not None}
            own = {"speaker": speaker} | others | {"text": record.get("text")}
            utterances.append(own | role | {k + "_" * (k in own): x for k, x in meta.items()})
            if (parent := record.get("reply_to", record.get("reply-to"))) not in (None, ""):
                if str(parent) not in places:
                    raise InputError(
                        f"{where}: it replies to {parent!r:.60}, which is not in {name}."
                    )
                links.append({"source": places[str(parent)], "target": place})
        own = {"id": name, "utterances": utterances} | ({"links": links} if links else {})
        about = {k + "_" * (k in own): x for k, x in conversations.get(name, {}).items()}
        yield Dialogue.parse(own | about, said[0][0])


def _meta(path: Path | None, reading: Reading) -> dict[str, dict[str, Any]]:
    """By id. Newer corpora keep it under "meta"."""
    given = value_in(path, reading.encoding) if path else {}
    if not isinstance(given, dict) or not all(isinstance(x, dict) for x in given.values()):
        raise InputError(f"{path}: expected an object with an object for each id.")
    return {id: x["meta"] if isinstance(x.get("meta"), dict) else x for id, x in given.items()}
