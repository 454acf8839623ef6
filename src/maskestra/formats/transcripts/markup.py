"""Take the tags out of a cue. What only looks like a tag, as in "a<b" or "<inaudible>", stays."""

import html
import re
from collections.abc import Iterator

_STYLE = r"(?:[cbiu]|ruby|rt)"
_CLASSES = r"\.[^\s<>]{0,200}"
_NOTE = r"\s[^<>]{0,200}"
_VTT_TAG = re.compile(
    rf"""<(?:
        v(?:{_CLASSES})?(?:\s(?P<voice>[^<>]{{0,200}}))?>
        | {_STYLE}(?:{_CLASSES}(?:{_NOTE})?)?>
        | (?:lang|font)(?:{_CLASSES})?(?:{_NOTE})?>
        | /\s?(?:{_STYLE}|v|lang|font)?(?:{_CLASSES})?>
        | \d{{1,9}}:[^\s<>]{{0,20}}\.\d{{3}}>           # the time of a word
        | (?:[</.c]|{_STYLE}\.|0[\d:.]{{0,20}})?\s?\Z   # a tag that the cue's end cuts off
    )""",
    re.X,
)
_SRT_TAG = re.compile(r"</?(?:[biu]|font\b[^<>]{0,200})>|\{\\an\d\}", re.I)


def voices_in(marked_up: str, is_vtt: bool) -> Iterator[tuple[str | None, str]]:
    """A cue's text by voice, without its tags. Only WebVTT has voices and character references."""
    if not is_vtt:
        yield None, _SRT_TAG.sub("", marked_up)
        return
    opening, *names_and_texts = _VTT_TAG.split(marked_up)
    voice = None
    pieces = [opening]
    for name, text in zip(names_and_texts[::2], names_and_texts[1::2], strict=True):
        if name and name.strip():
            if voice:  # what comes before the first voice is its text too
                yield voice, "".join(map(html.unescape, pieces))
                pieces = []
            voice = " ".join(html.unescape(name).split())
        pieces.append(text)
    yield voice, "".join(map(html.unescape, pieces))


def plain_text(marked_up: str, is_vtt: bool) -> str:
    """A cue's text without its tags, whoever says it."""
    return "".join(text for _, text in voices_in(marked_up, is_vtt))
