"""Find the dialogues that the sources have more than once, and make one of each."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np

from maskestra.data.coding import settled
from maskestra.data.ragged import Array, offsets
from maskestra.data.store import VERSION
from maskestra.dialogue import Dialogue
from maskestra.files import cached, digest
from maskestra.formats import jsonl
from maskestra.identity.fingerprints import Fingerprints
from maskestra.identity.merging import Merger
from maskestra.identity.search import identities, stock_contents
from maskestra.identity.versions import Version, families, merge_family
from maskestra.training.splits.subset import Subset

log = logging.getLogger(__name__)


class _Merges(msgspec.Struct):
    """What merging came to. Dialogues are numbered across all the subsets."""

    members: dict[int, list[list[int]]]  # by source: the members of each dialogue of its new file
    changed: dict[str, int]  # by field: the labels that a later version has changed


def _end_to_end(subsets: Sequence[Subset], name: str) -> Array:
    return np.concatenate([getattr(subset, name) for subset in subsets])


def _by_subset(subsets: Sequence[Subset], values: Array) -> list[Array]:
    return np.split(values, offsets([len(subset.dialogues) for subset in subsets])[1:-1])


def _file_numbers(subsets: Sequence[Subset]) -> Array:
    firsts = offsets([len(subset.files.files) for subset in subsets])
    own = (subset.metadata.arrays["files"] for subset in subsets)
    return np.concatenate([numbers + first for numbers, first in zip(own, firsts, strict=False)])


def with_families(subsets: Sequence[Subset]) -> tuple[list[Subset], Array]:
    """Give each dialogue its family, and each family one draw. Also returns the stock contents.

    A draw depends on the content of the family's first member, so it is the same under any id
    and in any format. With `group_by` it is the group's.
    """
    prints = Fingerprints.joined([subset.prints for subset in subsets])
    files = _file_numbers(subsets)
    stock = stock_contents(prints, files)
    labelled = _end_to_end(subsets, "usable") & subsets[0].supervised
    family = _cached_families(prints, files, labelled, stock)
    if subsets[0].files.view.group_by is None:
        draws = (identities(prints, stock)[family] >> np.uint64(11)) / 2**53
    else:
        draws = _shared_by_families(_end_to_end(subsets, "draws"), family)
    own = zip(subsets, _by_subset(subsets, family), _by_subset(subsets, draws), strict=True)
    return [replace(subset, families=f, draws=d) for subset, f, d in own], stock


def _cached_families(prints: Fingerprints, files: Array, labelled: Array, stock: Array) -> Array:
    """Searching a million utterances takes many seconds, which a resumed run should not repeat."""

    def fill(folder: Path) -> None:
        np.save(folder / "families.npy", families(prints, files, labelled, stock))

    arrays = (*prints.arrays.values(), files, labelled)
    key = digest(VERSION, [sha256(np.ascontiguousarray(x).data).hexdigest() for x in arrays])
    return np.asarray(np.load(cached("families", key, fill) / "families.npy"))


def _shared_by_families(draws: Array, family: Array) -> Array:
    """Groups that have a family in common take the lowest of their draws."""
    group = np.unique(draws, return_inverse=True)[1]
    while True:
        shared = draws
        for members in (family, group):
            lowest = np.ones(len(draws))
            np.minimum.at(lowest, members, shared)
            shared = lowest[members]
        if (shared == draws).all():
            return draws
        draws = shared


def merged(subsets: Sequence[Subset], split: str) -> list[Subset]:
    """The subsets with each dialogue once. Sources that feed other heads are not merged."""
    if not subsets:
        return []
    settings = [str(subset.files.source.heads) for subset in subsets]
    kinds = np.repeat([*map(settings.index, settings)], [len(x.dialogues) for x in subsets])
    group = np.unique(_end_to_end(subsets, "families") * len(subsets) + kinds, return_inverse=True)[
        1
    ]
    repeated = np.bincount(group)[group] > 1
    if not repeated.any():
        return list(subsets)
    labelled = np.bincount(group, _end_to_end(subsets, "usable") & subsets[0].supervised)[group] > 0

    gone = _earlier_copies(subsets, group, repeated & ~labelled)
    count, changed, added = int(gone.sum()), {}, []
    if (repeated & labelled).any():
        folder = _merge_labelled(subsets, np.where(repeated & labelled, group, -1))
        merges = msgspec.json.decode((folder / "merges.json").read_bytes(), type=_Merges)
        for source, members in merges.members.items():
            added.append(_merged_subset(subsets, source, members, folder))
            gone[[number for own in members for number in own]] = True
            count += sum(len(own) - 1 for own in members)
        changed = merges.changed

    if count:
        changes = "".join(f' {n:,} labels in "{field}" changed.' for field, n in changed.items())
        log.warning(
            f"data.{split}: {count:,} dialogues are versions of others, and are merged with them. "
            f"The later labels win.{changes}"
        )
    kept = zip(subsets, _by_subset(subsets, ~gone), strict=True)
    return [subset.only(own) for subset, own in kept if own.any()] + added


def _earlier_copies(subsets: Sequence[Subset], group: Array, among: Array) -> Array:
    """Of unlabelled dialogues with the same letters, all but the last. None needs to be read."""
    numbers = np.flatnonzero(among)[::-1]
    contents = np.concatenate([subset.prints.contents for subset in subsets])
    keys = np.stack([group[numbers].astype(np.uint64), contents[numbers]], axis=1)
    _, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    last = numbers[first[which.ravel()]]

    files = _file_numbers(subsets)
    short = np.concatenate([subset.prints.short for subset in subsets])[numbers]
    gone = np.zeros(len(group), bool)
    gone[numbers] = (numbers != last) & ~(short & (files[numbers] == files[last]))
    return gone


def _merge_labelled(subsets: Sequence[Subset], group: Array) -> Path:
    """The cache's folder of merged dialogues. `group` is negative for those that stay as is."""

    def fill(folder: Path) -> None:
        files = _file_numbers(subsets).tolist()
        starts = offsets([len(subset.dialogues) for subset in subsets]).tolist()
        found: dict[int, list[Version]] = defaultdict(list)
        for subset, start, own in zip(subsets, starts, _by_subset(subsets, group), strict=False):
            dialogues = subset.files.dialogues(tentative=True) if (own >= 0).any() else ()
            for number, dialogue in enumerate(dialogues, start):
                if group[number] >= 0:
                    version = Version(dialogue, frozenset([files[number]]), (number,))
                    found[group[number]].append(version)

        merger = Merger({field.name for field in subsets[0].files.view.coding.fields})
        results: dict[int, list[Dialogue]] = defaultdict(list)
        members: dict[int, list[list[int]]] = defaultdict(list)
        for version in (one for family in found.values() for one in merge_family(family, merger)):
            if len(version.members) > 1:
                source = int(np.searchsorted(starts, version.members[-1], side="right")) - 1
                results[source].append(settled(version.dialogue))
                members[source].append(list(version.members))
        for source, own_dialogues in results.items():
            with (folder / f"{source}.jsonl").open("wb") as file:
                jsonl.write(own_dialogues, file)
        merges = _Merges(dict(members), dict(+Counter(merger.changed)))
        (folder / "merges.json").write_bytes(msgspec.json.encode(merges))

    sources = [(subset.files.digest, subset.files.view) for subset in subsets]
    return cached("merged", digest(VERSION, sources, group.tobytes()), fill)


def _merged_subset(
    subsets: Sequence[Subset], source: int, members: list[list[int]], folder: Path
) -> Subset:
    """Merged dialogues count as part of the source of their latest version."""
    latest = subsets[source]
    files = latest.files.derived(folder / f"{source}.jsonl")
    firsts = [own[0] for own in members]
    return replace(
        Subset.whole(files, latest.tasks, f"{latest.name} (merged)"),
        families=_end_to_end(subsets, "families")[firsts],
        draws=_end_to_end(subsets, "draws")[firsts],
    )
