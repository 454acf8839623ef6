"""`maskestra inspect`: show what was understood of some files."""

from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rich.table import Table

from maskestra import terminal
from maskestra.cli import streams
from maskestra.dialogue import CHAT_KEYS, Dialogue, Label, label_key
from maskestra.errors import counted, listed, printable

MOST_VALUES = 1000  # that are told apart in a field
# Cells that often mean "unlabelled".
MARKERS = {"na", "n/a", "#n/a", "n.a.", "nan", "none", "null", "nil", "-", "--", "?", "tbd", "todo"}
MARKERS |= {"unknown", "missing", "unlabelled", "unlabeled", "-1", "<na>"}
# Keys that never hold labels.
NO_LABELS = {"text", "speaker", "role", "turn", "start", "end", "time", "timestamp", "id", "event"}
NO_LABELS |= {"links", "references", "summary", "preamble", *CHAT_KEYS}
NOT_COUNTED = {"text", "utterances", "predicted", "links_annotated"}


class FieldValues:
    """Counts a field's values, each under its first spelling."""

    def __init__(self) -> None:
        self.items = 0  # the utterances or dialogues that have the field
        self.too_varied = False  # whether some values were not counted
        self.counts: Counter[str] = Counter()
        self._spellings: dict[str, str] = {}

    def add(self, value: Any) -> None:
        """Count one item's value, or each of its values."""
        self.items += 1
        for label in value if isinstance(value, list) else [value]:
            key = label_key(label) if isinstance(label, Label) else None
            if key is None or (len(self._spellings) >= MOST_VALUES and key not in self._spellings):
                self.too_varied = True
            else:
                spelling = self._spellings.setdefault(key, str(label).strip())
                self.counts[spelling] += 1

    def commonest(self) -> str:
        """The commonest values with their counts, in one line."""
        return listed((f"{name[:40]} {count:,}" for name, count in self.counts.most_common()), 25)


class Statistics:
    """The sizes and fields of some dialogues."""

    def __init__(self) -> None:
        self.first: Dialogue | None = None
        self.sizes: Counter[int] = Counter()  # of dialogues, in utterances
        self.lengths: Counter[int] = Counter()  # of utterances, in characters
        self.fields: dict[tuple[str, str], FieldValues] = defaultdict(FieldValues)  # by level, key

    def add(self, dialogue: Dialogue) -> None:
        """Count one dialogue."""
        self.first = self.first or dialogue
        self.sizes[len(dialogue.utterances)] += 1
        self.lengths.update(len(utterance.text) for utterance in dialogue.utterances)
        self._add_fields("dialogue", dialogue)
        for utterance in dialogue.utterances:
            self._add_fields("utterance", utterance)
        if dialogue.predicted.get("links") is not None:
            self.fields["dialogue", "predicted links"].add([])

    def _add_fields(self, level: str, item: dict[str, Any]) -> None:
        for key, value in item.items():
            if value in (None, "") or key in NOT_COUNTED:
                continue
            if level == "dialogue" and key == "links":
                value = [link.relation for link in value if link.relation]
            self.fields[level, key].add(value)

    def label_fields(self) -> Iterator[tuple[str, str, FieldValues]]:
        """The level, key and values of each field whose values recur as labels do."""
        for (level, key), values in self.fields.items():
            recur = len(values.counts) <= max(values.items / 2, 20)
            if key not in NO_LABELS and values.counts and recur and not values.too_varied:
                yield level, key, values


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Print the sizes, the fields, the first turns, and which heads could train on the files."""
    streams.add_input(parser)
    options = parser.parse_intermixed_args(args)
    statistics = Statistics()
    for dialogue in streams.dialogues_in(options):
        statistics.add(dialogue)

    out = terminal.console(stderr=False)
    dialogues = counted(statistics.sizes.total(), "dialogue")
    utterances = counted(statistics.lengths.total(), "utterance")
    out.print(f"{dialogues}, {utterances}\n")
    out.print(_table_of_lengths(statistics), "")
    out.print(_table_of_fields(statistics), "")
    for note in _notes_on_markers(statistics, streams.reading_in(options).missing):
        out.print(printable(note))
    if statistics.first:
        out.print(_table_of_first_turns(statistics.first), "")
    out.print(terminal.table(["head", "can it be fed?"], _heads(statistics)))


def _table_of_lengths(statistics: Statistics) -> Table:
    rows = [
        ["utterances a dialogue", *_spread(statistics.sizes)],
        ["characters an utterance", *_spread(statistics.lengths)],
    ]
    return terminal.table(["length", "least", "median", "95%", "most"], rows)


def _spread(counts: Counter[int]) -> list[str]:
    """The least, the median, the 95th centile and the most."""
    last = counts.total() - 1
    ranks = [0, last // 2, int(0.95 * last), last]
    found = []
    smaller = 0
    for value, count in sorted(counts.items()):
        found += [f"{value:,}" for rank in ranks if smaller <= rank < smaller + count]
        smaller += count
    return found


def _table_of_fields(statistics: Statistics) -> Table:
    worth_listing = {key for _, key, _ in statistics.label_fields()}
    worth_listing |= {"speaker", "role", "links", "references"}
    rows = []
    for (level, key), values in statistics.fields.items():
        distinct = f"{len(values.counts):,}"
        if values.too_varied:
            distinct = f"over {distinct}"
        commonest = values.commonest() if key in worth_listing else ""
        rows.append([key, counted(values.items, level), distinct, commonest])
    return terminal.table(["field", "on", "values", "commonest"], rows)


def _notes_on_markers(statistics: Statistics, missing: Sequence[str]) -> Iterator[str]:
    for _, key, values in statistics.label_fields():
        suspects = [label for label in values.counts if label_key(label) in MARKERS]
        if suspects:
            markers = ",".join(dict.fromkeys([*missing, *suspects]))
            yield (
                f'In "{key}", {listed(suspects)} is read as a label, but may mean none. '
                f"If it is, give --missing='[{markers}]'.\n"
            )


def _table_of_first_turns(dialogue: Dialogue) -> Table:
    title = f"the first turns of {dialogue.id or 'the first dialogue'}"
    rows = [[u.speaker, u.role, u.text[:200]] for u in dialogue.utterances[:6]]
    return terminal.table(["speaker", "role", title], rows)


def _heads(statistics: Statistics) -> Iterator[list[str]]:
    """Each head, and whether the dialogues have what it learns from."""
    fields = statistics.fields
    keys = {key for _, key in fields}
    yield ["word", "yes"]

    has_neighbours = max(statistics.sizes, default=0) > 1
    for head in ("next", "sentence"):
        yield [head, "yes" if has_neighbours else "no: single utterances"]

    if ("utterance", "role") in fields:
        yield ["role", "yes"]
    elif "speaker" in keys:
        yield ["role", "no: give --roles, or --data.role_field=speaker"]
    else:
        yield ["role", "no: no roles"]

    yield ["reference", "yes" if ("dialogue", "references") in fields else "no references"]
    tags = [
        f"field={key} level=dialogue" if level == "dialogue" else f"field={key}"
        for level, key, _ in statistics.label_fields()
    ]
    yield ["tag", f"yes: {listed(tags)}" if tags else "no labels"]
    yield ["summary", "yes" if "summary" in keys else "no summaries"]

    if ("dialogue", "links") in fields:
        yield ["link", "yes"]
    elif "predicted links" in keys:
        yield ["link", "yes: targets=soft or weak"]
    else:
        yield ["link", "no: run maskestra attach"]
