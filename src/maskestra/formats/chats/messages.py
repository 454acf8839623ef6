"""Chat `messages`, as language-model services log them."""

from typing import Any

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    raw = dict(record)
    if not isinstance(messages := raw.pop("messages"), list):
        raise InputError(f'{where}: "messages" must be a list, not {messages!r:.60}.')
    utterances = [_utterance(m, f"{where}, message {n}") for n, m in enumerate(messages, 1)]
    return Dialogue.parse(raw | {"utterances": utterances}, where)


def _utterance(message: Any, where: str) -> dict[str, Any]:
    if not isinstance(message, dict) or not message.keys() & {"content", "text", "tool_calls"}:
        raise InputError(f'{where}: expected an object with "content", found {message!r:.60}.')
    others = dict(message)
    content = others.pop("content" if "content" in others else "text", None)
    texts, attachments = [], []
    for part in content if isinstance(content, list) else [content or ""]:
        text = part.get("text") if isinstance(part, dict) else part
        if isinstance(text, str):
            texts.append(text)
        elif isinstance(part, dict):
            attachments.append(part)
        else:
            raise InputError(f'{where}: "content" must be text, not {part!r:.60}.')
    speaker = others.pop("name", None) or others.get("role")
    said = {"speaker": speaker} if speaker else {}
    return (
        said
        | others
        | {"text": " ".join(texts)}
        | ({"attachments": attachments} if attachments else {})
    )
