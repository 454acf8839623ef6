"""Gather rows into their dialogues, without holding a whole file in memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from maskestra import limits
from maskestra.errors import InputError

TELL_APART = "name the column that tells them apart with --columns.dialogue"
T = TypeVar("T")


def grouped(
    rows: Callable[[], Iterable[tuple[str, str, T]]],
) -> Iterator[tuple[str, list[tuple[str, T]]]]:
    """Gather (id, where, row) by id, in order of first appearance.

    A first pass counts the rows, so that each dialogue can be let go as soon as it is whole.
    """
    sizes = count_rows(rows(), limits.UTTERANCES)
    return gather_rows(rows(), sizes)


def count_rows(rows: Iterable[tuple[str, str, T]], most: int) -> Counter[str]:
    """The first pass of `grouped`: how many rows each id has, which may be at `most` so many."""
    sizes: Counter[str] = Counter()
    for id, where, _ in rows:
        sizes[id] += 1
        if sizes[id] > most:
            raise InputError(
                f"{where}: a dialogue has more than the limit of {most:,} utterances. "
                f"If it is several, {TELL_APART}."
            )
    return sizes


def gather_rows(
    rows: Iterable[tuple[str, str, T]], sizes: Counter[str]
) -> Iterator[tuple[str, list[tuple[str, T]]]]:
    """The second pass of `grouped`."""
    where = "The table"
    waiting: dict[str, list[tuple[str, T]]] = {}
    in_order = iter(sizes.items())
    no_more = ("", -1)
    next_id, next_size = next(in_order, no_more)
    for id, where, row in rows:
        waiting.setdefault(id, []).append((where, row))
        while len(waiting.get(next_id, ())) == next_size:
            yield next_id, waiting.pop(next_id)
            next_id, next_size = next(in_order, no_more)
    if waiting or (next_id, next_size) != no_more:
        raise InputError(f"{where}: the file changed while it was being read. Run again.")
