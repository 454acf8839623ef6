"""Read chat `messages`, as language-model services log them."""

from typing import Any

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import JSON, File, Format, Specificity, each_record


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    """The dialogue of an object with `messages`. Its other keys are kept."""
    raw = dict(record)
    messages = raw.pop("messages", None)
    if not isinstance(messages, list):
        raise InputError(f'{where}: "messages" must be a list, not {messages!r:.60}.')
    raw["utterances"] = [
        _utterance(message, f"{where}, message {number}")
        for number, message in enumerate(messages, 1)
    ]
    return Dialogue.parse(raw, where)


def _utterance(message: Any, where: str) -> dict[str, Any]:
    if not isinstance(message, dict) or not message.keys() & {"content", "text", "tool_calls"}:
        raise InputError(f'{where}: expected an object with "content", found {message!r:.60}.')
    fields = dict(message)
    content = fields.pop("content" if "content" in fields else "text", None)
    texts, attachments = _texts_and_attachments(content, where)
    speaker = fields.pop("name", None) or fields.get("role")
    utterance = {"speaker": speaker} if speaker else {}
    utterance |= fields
    utterance["text"] = " ".join(texts)
    if attachments:
        utterance["attachments"] = attachments
    return utterance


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


def fits(file: File) -> bool:
    """Whether the first object lists `messages`, and is no dialogue of ours."""
    first = file.first_object
    return isinstance(first.get("messages"), list) and "utterances" not in first


FORMAT = Format("messages", JSON, fits, each_record(dialogue_of), Specificity.LAYOUT)
