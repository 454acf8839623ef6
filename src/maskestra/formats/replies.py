"""The replies and threads that an export records. They are input, and never gold links.

An utterance's `reply_to` is the index of its parent. Its `thread` is the index of the thread's
first utterance.
"""

from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from typing import Any

from maskestra.dialogue import Dialogue, Label, Utterance, label_key


def resolve_reply_ids(utterances: list[dict[str, Any]], id_key: str) -> None:
    """Give a `reply_to` to each utterance whose `reply_to_id` is an earlier one's `id_key`."""
    wanted = {_key(utterance.get("reply_to_id")) for utterance in utterances} - {""}
    if not wanted:
        return
    indices: dict[str, int] = {}
    for index, utterance in enumerate(utterances):
        parent = indices.get(_key(utterance.get("reply_to_id")))
        if parent is not None:
            utterance["reply_to"] = parent
        own_id = _key(utterance.get(id_key))
        if own_id in wanted:
            indices[own_id] = index


def number_threads(utterances: Sequence[dict[str, Any]], names: Iterable[Hashable]) -> None:
    """Give one `thread` to the utterances whose threads have one name. None is no thread."""
    firsts: dict[Hashable, int] = {}
    for index, (utterance, name) in enumerate(zip(utterances, names, strict=True)):
        if name is not None:
            utterance["thread"] = firsts.setdefault(name, index)


def _key(id: Any) -> str:
    return label_key(id) if isinstance(id, Label) else ""


def move_replies(old: Dialogue, units: Sequence[dict[str, Any]], places: Sequence[int]) -> None:
    """Renumber the replies and threads in `units`, after utterance `n` has moved to `places[n]`.

    Where an utterance has been cut, its first part replies, and all its parts are in its thread.
    """
    replies = old.recorded_replies()
    threads = old.recorded_threads()
    stops = [*places[1:], len(units)]
    for index, parent in replies.items():
        first, *later_parts = units[places[index] : max(stops[index], places[index] + 1)]
        first["reply_to"] = places[parent]
        for part in later_parts:
            del part["reply_to"]
    for index, opener in threads.items():
        for part in units[places[index] : max(stops[index], places[index] + 1)]:
            part["thread"] = places[opener]


def without_replies(dialogue: Dialogue) -> Dialogue:
    """A copy whose utterances are copies too, and have no recorded replies or threads."""
    bare = copy(dialogue)
    bare["utterances"] = [Utterance(utterance) for utterance in dialogue.utterances]
    for index in dialogue.recorded_replies():
        del bare.utterances[index]["reply_to"]
    for index in dialogue.recorded_threads():
        del bare.utterances[index]["thread"]
    return bare
