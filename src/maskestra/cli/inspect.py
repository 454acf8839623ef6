"""`maskestra inspect`: show what was understood of some files."""

from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rich.table import Table

from maskestra import terminal
from maskestra.cli import streams
from maskestra.corpora import locate, reading_of
from maskestra.dialogue import CHAT_KEYS, Dialogue, Label, Utterance, label_key
from maskestra.errors import counted, listed, printable
from maskestra.formats import read_files
from maskestra.formats.folders import files_in
from maskestra.formats.format import File
from maskestra.formats.registry import format_of

MOST_SPEAKERS = 12  # of the commonest, and again of the rarest
MOST_VALUES = 1000  # that are told apart in a field
# Cells that often mean "unlabelled".
MARKERS = {"na", "n/a", "#n/a", "n.a.", "nan", "none", "null", "nil", "-", "--", "?", "tbd", "todo"}
MARKERS |= {"unknown", "missing", "unlabelled", "unlabeled", "-1", "<na>"}
# Keys that never hold labels.
NO_LABELS = {"text", "speaker", "role", "turn", "start", "end", "time", "timestamp", "id", "event"}
NO_LABELS |= {"links", "references", "summary", *CHAT_KEYS}
NO_LABELS |= {"preamble", "footer", "date", "to", "quote"}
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
        self.files: Counter[str] = Counter()  # by format
        self.firsts: dict[str, Dialogue] = {}  # by format
        self.speakers: Counter[str] = Counter()
        self.sizes: Counter[int] = Counter()  # of dialogues, in utterances
        self.lengths: Counter[int] = Counter()  # of utterances, in characters
        self.fields: dict[tuple[str, str], FieldValues] = defaultdict(FieldValues)  # by level, key

    def add(self, dialogue: Dialogue) -> None:
        """Count one dialogue."""
        self.speakers.update(_speaker_of(utterance) for utterance in dialogue.utterances)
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
    """Print the formats, speakers, first turns, sizes and fields, and which heads could train."""
    streams.add_input(parser)
    options = parser.parse_intermixed_args(args)
    statistics = _statistics_of(options)

    out = terminal.console(stderr=False)
    dialogues = counted(statistics.sizes.total(), "dialogue")
    utterances = counted(statistics.lengths.total(), "utterance")
    out.print(f"{dialogues}, {utterances}\n")
    out.print(terminal.table(["format", "files"], statistics.files.most_common()), "")
    out.print(_table_of_speakers(statistics.speakers), "")
    for dialogue in statistics.firsts.values():
        out.print(_table_of_first_turns(dialogue), "")
    out.print(_table_of_lengths(statistics), "")
    out.print(_table_of_fields(statistics), "")
    for note in _notes_on_markers(statistics, streams.reading_in(options).missing):
        out.print(printable(note))
    out.print(terminal.table(["head", "can it be fed?"], _heads(statistics)))


def _statistics_of(options: Namespace) -> Statistics:
    """Each format's files are read together, so that the first turns of each can be shown."""
    statistics = Statistics()
    given_reading = streams.reading_in(options)
    for source in options.files:
        reading = reading_of(source, given_reading)
        paths_by_format = defaultdict(list)
        for path in files_in(locate(source), reading):
            paths_by_format[format_of(File(path, reading)).name].append(path)
        for format, paths in paths_by_format.items():
            statistics.files[format] += len(paths)
            for dialogue in read_files(paths, reading):
                statistics.firsts.setdefault(format, dialogue)
                statistics.add(dialogue)
    return statistics


def _speaker_of(utterance: Utterance) -> str:
    if utterance.event:
        return "(events)"
    return "(no speaker)" if utterance.speaker in (None, "") else str(utterance.speaker)


def _table_of_speakers(speakers: Counter[str]) -> Table:
    """The rarest are shown too, since a word that was taken for a speaker is among them."""
    rows = [[name[:60], f"{count:,}"] for name, count in speakers.most_common()]
    hidden = len(rows) - 2 * MOST_SPEAKERS
    if hidden > 1:
        rows[MOST_SPEAKERS:-MOST_SPEAKERS] = [[f"({hidden:,} more)", ""]]
    return terminal.table(["speaker", "utterances"], rows)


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
    worth_listing |= {"role", "links", "references"}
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
    turns = dialogue.utterances[:6]
    columns = ["speaker", "role", title]
    rows = [[turn.speaker, turn.role, turn.text[:200]] for turn in turns]
    if any("start" in turn for turn in turns):
        columns.insert(0, "start")
        for row, turn in zip(rows, turns, strict=True):
            row.insert(0, str(turn.get("start", "")))
    return terminal.table(columns, rows)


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
