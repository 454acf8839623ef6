"""A list of messages for each dialogue, as OpenAI's API and ShareGPT and data sets have it."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, listed
from maskestra.formats.format import JSON, File, Format, Specificity
from maskestra.formats.settings import Columns, WherePresent
from maskestra.formats.values import as_object

# The usual keys, each in order of preference.
LIST_KEYS = ("messages", "conversations", "conversation", "dialogue", "dialog", "chat")
TEXT_KEYS = ("content", "text", "value", "utterance", "message")
SPEAKER_KEYS = ("name", "speaker", "author", "sender")
ROLE_KEYS = ("role", "from")  # ShareGPT's `from` is human, gpt or system
TOOL_KEYS = ("tool_calls", "function_call", "call_id", "refusal")  # these need no text beside them

_LIKE_A_SPEAKER = re.compile(r"(?i)from|sender|author|speaker|user|name|nick|who")
_OF_WHOLE_DIALOGUE = {"references", "links", "links_annotated"}

Records = Callable[[], Iterable[tuple[Any, str]]]  # gives each with its place, as often as wanted


def fits(file: File) -> bool:
    """Whether the first object lists messages, and is no dialogue of ours."""
    first = file.first_object
    return list_key(first) is not None and "utterances" not in first


def list_key(record: dict[str, Any]) -> str | None:
    """The key under which an object lists its messages."""
    return next((key for key in LIST_KEYS if isinstance(record.get(key), list)), None)


def read(file: File) -> Iterator[Dialogue]:
    """One dialogue for each object. A lone one gets the file's name."""
    key = list_key(file.first_object) or "messages"
    for dialogue in dialogues_of(file.records, key, file.reading.columns):
        if file.is_one_object:
            dialogue.setdefault("id", file.stem)
        yield dialogue


def dialogues_of(records: Records, key: str, columns: Columns) -> Iterator[Dialogue]:
    """The dialogues of objects that list their messages under `key`. Their other keys are kept."""
    parallel_keys = _parallel_keys(records, key)
    for record, where in records():
        raw = dict(as_object(record, where))
        messages = raw.pop(key, None)
        if not isinstance(messages, list):
            raise InputError(f'{where}: "{key}" must be a list, not {messages!r:.60}.')
        if parallel_keys is not None:
            parallel = {"text": messages} | {other: raw.pop(other) for other in parallel_keys}
            rows = zip(*parallel.values(), strict=True)
            messages = [dict(zip(parallel, row, strict=True)) for row in rows]
        if columns.dialogue in raw:
            raw["id"] = raw[columns.dialogue]
        raw["utterances"] = utterances_of(messages, columns, where)
        yield Dialogue.parse(raw, where)


def _parallel_keys(records: Records, key: str) -> list[str] | None:
    """If the messages are bare texts, the keys that always list one value for each. Else None."""
    parallel = None
    for record, _ in records():
        texts = record.get(key) if isinstance(record, dict) else None
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            return None
        if parallel is None:
            parallel = [
                other for other in record if other not in (key, "text", *_OF_WHOLE_DIALOGUE)
            ]
        lists = [other for other in parallel if isinstance(record.get(other), list)]
        parallel = [other for other in lists if len(record[other]) == len(texts)]
    return parallel


def utterances_of(messages: list[Any], columns: Columns, where: str) -> list[dict[str, Any]]:
    """An utterance for each message. Keys that the user has named come before the usual ones."""
    utterances = [
        _utterance(message, columns, f"{where}, message {number}")
        for number, message in enumerate(messages, 1)
    ]
    keys = dict.fromkeys(key for message in messages for key in message)
    named = columns.speaker
    if keys and named and named not in keys and not isinstance(named, WherePresent):
        raise _no_speaker(f'key "{named}"', keys, where)
    has_speakers = any("speaker" in utterance for utterance in utterances)
    if not has_speakers and any(_LIKE_A_SPEAKER.search(key) for u in utterances for key in u):
        raise _no_speaker("usual key for the speaker", keys, where)
    return utterances


def _no_speaker(wanted: str, keys: Iterable[str], where: str) -> InputError:
    return InputError(
        f"{where}: the messages have no {wanted} among {listed(keys)}. "
        "Name it with --columns.speaker (data.columns.speaker in fit)."
    )


def _utterance(message: Any, columns: Columns, where: str) -> dict[str, Any]:
    given = as_object(message, where)
    text_key = next((key for key in (columns.text, *TEXT_KEYS) if key in given), None)
    if text_key is None and given.keys().isdisjoint(TOOL_KEYS):
        raise InputError(
            f'{where}: no "content" among the keys {listed(given)}. '
            "Name the text with --columns.text (data.columns.text in fit)."
        )
    # Parquet gives every message the keys of all the others, with null for their values.
    fields = {key: value for key, value in given.items() if value is not None}
    texts, attachments = _texts_and_attachments(_take(fields, [text_key]), where)
    speaker = _take(fields, [columns.speaker, *SPEAKER_KEYS])
    role = _take(fields, [columns.role, *ROLE_KEYS])
    own = {"speaker": role if speaker is None else speaker, "role": role}
    utterance = {key: value for key, value in own.items() if value is not None}
    utterance["text"] = " ".join(texts)
    if attachments:
        utterance["attachments"] = attachments
    return utterance | {f"{key}_" if key in utterance else key: x for key, x in fields.items()}


def _take(fields: dict[str, Any], keys: Iterable[str | None]) -> Any:
    """Remove and return the value of the first of these keys that has one."""
    for key in keys:
        if key in fields:
            value = fields.pop(key)
            if value != "":
                return value
    return None


def _texts_and_attachments(content: Any, where: str) -> tuple[list[str], list[Any]]:
    """A message's content is a text, or a list of parts, of which some may be pictures or files."""
    texts = []
    attachments = []
    for part in content if isinstance(content, list) else [content or ""]:
        text = part.get("text") if isinstance(part, dict) else part
        if isinstance(text, str):
            texts.append(text)
        elif isinstance(part, dict):
            attachments.append(part)
        else:
            raise InputError(f'{where}: "content" must be text, not {part!r:.60}.')
    return texts, attachments


FORMAT = Format("messages", JSON, fits, read, Specificity.LAYOUT)
