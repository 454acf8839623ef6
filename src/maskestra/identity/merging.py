"""Make one dialogue of two versions. The later labels win, and a blank erases nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from maskestra.dialogue import CHAT_KEYS, Dialogue, Utterance, label_key, labels_in
from maskestra.formats.replies import move_replies, number_threads, without_replies
from maskestra.formats.units import sentences_of
from maskestra.identity.alignment import align
from maskestra.identity.fingerprints import Fingerprint
from maskestra.scoring.gold import Assumed

# What belongs to one utterance alone, and does not pass to the shorter ones within it.
_OWN = ("text", "speaker", "role", "turn", "start", "end", "event", "predicted", *CHAT_KEYS)

_Places = dict[int, list[int]]  # for each utterance of a version, the merged ones with its words


@dataclass
class _Block:
    """Utterances of the two versions that hold the same words."""

    earlier: list[int] = field(default_factory=list)
    later: list[int] = field(default_factory=list)
    pairs: list[tuple[int, int]] = field(default_factory=list)


class Merger:
    """Merges versions, and counts the labels that a later one has changed.

    Args:
        fields: The fields that hold labels, whose changes are counted.
    """

    def __init__(self, fields: Collection[str]) -> None:
        self.fields = fields
        self.changed: Counter[str] = Counter()

    def merge(self, earlier: Dialogue, later: Dialogue) -> Dialogue:
        """The result has every utterance of either, cut as finely as either has it."""
        earlier, later = _cut_alike(earlier, later)
        prints = Fingerprint.of(earlier), Fingerprint.of(later)
        alignment = align(*prints)
        pairs = [(prints[0].utterances[a], prints[1].utterances[b]) for a, b in alignment.pairs]
        turns = [one.turn_of_utterance() for one in prints]

        utterances: list[Utterance] = []
        places: tuple[_Places, _Places] = defaultdict(list), defaultdict(list)
        bare = without_replies(earlier), without_replies(later)
        for block in _blocks(pairs, turns):
            for merged, sources in self._utterances(block, *bare):
                for side, indices in enumerate(sources):
                    for index in indices:
                        places[side][index].append(len(utterances))
                        merged["turn"] = turns[side][index]
                if not alignment.same_numbering:
                    del merged["turn"]
                utterances.append(Utterance(merged))

        own = ("utterances", "links", "links_annotated", "predicted")
        theirs = {key: value for key, value in later.items() if key not in own}
        ours = {key: value for key, value in earlier.items() if key not in own}
        result = Dialogue(self._overlaid(ours, theirs), utterances=utterances)
        result.origin = later.origin
        self._merge_links(result, (earlier, later), places)
        _merge_replies(result, (earlier, later), places)
        _merge_threads(result, (earlier, later), places)
        for version in (earlier, later):  # links from rules are targets too
            if version.predicted and len(version.utterances) == len(utterances):
                result["predicted"] = result.predicted | version.predicted
        return result

    def _utterances(
        self, block: _Block, earlier: Dialogue, later: Dialogue
    ) -> Iterator[tuple[dict[str, Any], tuple[list[int], list[int]]]]:
        """Each utterance of a block, and those of the two versions that it comes from."""
        if len(block.later) >= len(block.earlier):
            for index in block.later:
                sources = [a for a, b in block.pairs if b == index]
                before: dict[str, Any] = {}
                for source in sources:
                    before |= earlier.utterances[source]
                yield self._overlaid(before, later.utterances[index]), (sources, [index])
            return

        parts = [earlier.utterances[index] for index in block.earlier]
        news = {index: _news(later.utterances[index], parts) for index in block.later}
        for index in block.earlier:
            sources = [b for a, b in block.pairs if a == index]
            merged = dict(earlier.utterances[index])
            for source in sources:
                merged = self._overlaid(merged, news[source])
            yield merged, ([index], sources)

    def _overlaid(self, earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
        merged = dict(earlier)
        for key, value in later.items():
            before = earlier.get(key)
            if _is_blank(before) or (isinstance(before, Assumed) and not _is_blank(value)):
                merged[key] = value
            elif not _is_blank(value) and not isinstance(value, Assumed):
                if key in self.fields and _keys(before) != _keys(value):
                    self.changed[key] += 1
                merged[key] = value
        return merged

    def _merge_links(
        self, result: Dialogue, versions: Sequence[Dialogue], places: Sequence[_Places]
    ) -> None:
        """Each utterance takes its links from the latest version that annotates it."""
        parents: dict[int, list[Any]] = {}
        for version, own_places in zip(versions, places, strict=True):
            moved = copy(version)
            moved["links_annotated"] = list(version.links_annotated)
            moved.move_links([own_places[index][0] for index in range(len(version.utterances))])
            found: dict[int, list[Any]] = {child: [] for child in moved.links_annotated}
            for link in moved.links or ():
                found[link.target].append(link)
            if "links" in self.fields:
                self.changed["links"] += sum(parents.get(x, found[x]) != found[x] for x in found)
            parents |= found
        if parents:
            result["links"] = [link for child in sorted(parents) for link in parents[child]]
            result["links_annotated"] = sorted(parents)


def _merge_replies(
    result: Dialogue, versions: Sequence[Dialogue], places: Sequence[_Places]
) -> None:
    """Each utterance takes its `reply_to` from the latest version that records one."""
    for version, own_places in zip(versions, places, strict=True):
        for reply, parent in version.recorded_replies().items():
            new_reply, new_parent = own_places[reply][0], own_places[parent][0]
            if new_parent < new_reply:
                result.utterances[new_reply]["reply_to"] = new_parent


def _merge_threads(
    result: Dialogue, versions: Sequence[Dialogue], places: Sequence[_Places]
) -> None:
    """Likewise for `thread`. A version that lacks a thread's start knows it by a later message."""
    earlier, later = map(_thread_starts, versions, places)
    later = {index: earlier.get(start, start) for index, start in later.items()}
    earlier = {index: later.get(start, start) for index, start in earlier.items()}
    starts = earlier | later
    number_threads(result.utterances, map(starts.get, range(len(result.utterances))))


def _thread_starts(version: Dialogue, places: _Places) -> dict[int, int]:
    """The version's recorded threads, by the indices of the merged utterances."""
    threads = version.recorded_threads()
    return {place: places[start][0] for index, start in threads.items() for place in places[index]}


def _is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def _keys(value: Any) -> set[str]:
    return set(map(label_key, labels_in(value) or []))


def _news(whole: Utterance, parts: Sequence[Utterance]) -> dict[str, Any]:
    """What a long utterance says beyond its parts. Joining them only lists what they have."""
    news = {}
    for key, value in whole.items():
        if key in _OWN or isinstance(value, dict):
            continue
        try:
            listed_before = set().union(*(_keys(part.get(key)) for part in parts))
            unchanged = bool(listed_before) and _keys(value) == listed_before
        except ValueError:  # it holds something other than labels
            unchanged = True
        if not unchanged:
            news[key] = value
    return news


def _cut_alike(earlier: Dialogue, later: Dialogue) -> tuple[Dialogue, Dialogue]:
    """Where one version has only some sentences of an utterance, cut it in the other too."""
    prints = Fingerprint.of(earlier), Fingerprint.of(later)
    pairs = align(*prints).pairs
    results = []
    for side, version in enumerate((earlier, later)):
        paired = {pair[side] for pair in pairs}
        owners = prints[side].utterances
        touched = {owners[sentence] for sentence in paired}
        partly = touched & {owner for s, owner in enumerate(owners) if s not in paired}
        results.append(_into_sentences(version, prints[side], partly) if partly else version)
    return results[0], results[1]


def _into_sentences(dialogue: Dialogue, fingerprint: Fingerprint, chosen: set[int]) -> Dialogue:
    utterances: list[Utterance] = []
    places = []
    numbers = fingerprint.turn_of_utterance()
    for index, utterance in enumerate(dialogue.utterances):
        places.append(len(utterances))
        parts = sentences_of(utterance) if index in chosen else [utterance]
        utterances += [Utterance(part, turn=numbers[index]) for part in parts]
    move_replies(dialogue, utterances, places)
    result = copy(dialogue)
    result["utterances"] = utterances
    result.pop("predicted", None)
    result.move_links(places)
    return result


def _blocks(pairs: list[tuple[int, int]], turns: Sequence[dict[int, float]]) -> list[_Block]:
    """All utterances of both versions, in order. One without a partner is a block of its own."""
    paired: list[_Block] = []
    for a, b in dict.fromkeys(pairs):
        if not paired or (a != paired[-1].earlier[-1] and b != paired[-1].later[-1]):
            paired.append(_Block())
        block = paired[-1]
        block.pairs.append((a, b))
        block.earlier += [a] if block.earlier[-1:] != [a] else []
        block.later += [b] if block.later[-1:] != [b] else []

    blocks: list[_Block] = []
    next_earlier = next_later = 0
    for block in [*paired, _Block([len(turns[0])], [len(turns[1])])]:
        alone = [(turns[0][a], _Block(earlier=[a])) for a in range(next_earlier, block.earlier[0])]
        alone += [(turns[1][b], _Block(later=[b])) for b in range(next_later, block.later[0])]
        blocks += [one for _, one in sorted(alone, key=lambda entry: entry[0])]
        # An utterance without letters can lie inside a block and have no partner.
        block.earlier = list(range(block.earlier[0], block.earlier[-1] + 1))
        block.later = list(range(block.later[0], block.later[-1] + 1))
        blocks.append(block)
        next_earlier, next_later = block.earlier[-1] + 1, block.later[-1] + 1
    return blocks[:-1]
