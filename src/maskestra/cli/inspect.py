from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from maskestra import terminal
from maskestra.cli import streams
from maskestra.dialogue import Dialogue, Label, label_key
from maskestra.errors import listed, printable

MOST_VALUES = 1000  # that are told apart in a field
MARKERS = {"na", "n/a", "#n/a", "n.a.", "nan", "none", "null", "nil", "-", "--", "?", "tbd", "todo"}
MARKERS |= {"unknown", "missing", "unlabelled", "unlabeled", "-1", "<na>"}
NO_LABELS = {"text", "speaker", "role", "turn", "start", "end", "time", "timestamp", "id", "event"}
NO_LABELS |= {
    "utterances",
    "links",
    "links_annotated",
    "predicted",
    "references",
    "summary",
    "preamble",
}


class Values:
    """A field's values, each under its first spelling."""

    def __init__(self) -> None:
        self.items, self.many = 0, False
        self._names: dict[str, str] = {}
        self.counts: Counter[str] = Counter()

    def add(self, value: Any) -> None:
        self.items += 1
        for label in value if isinstance(value, list) else [value]:
            key = label_key(label) if isinstance(label, Label) else None
            if key is None or (len(self._names) >= MOST_VALUES and key not in self._names):
                self.many = True
            else:
                self.counts[self._names.setdefault(key, str(label).strip())] += 1

    def __str__(self) -> str:
        return listed((f"{name[:40]} {count:,}" for name, count in self.counts.most_common()), 25)


class Census:
    def __init__(self) -> None:
        self.first: Dialogue | None = None
        self.sizes: Counter[int] = Counter()
        self.lengths: Counter[int] = Counter()
        self.fields: dict[tuple[str, str], Values] = defaultdict(Values)

    def add(self, dialogue: Dialogue) -> None:
        self.first = self.first or dialogue
        self.sizes[len(dialogue.utterances)] += 1
        self.lengths.update(len(utterance.text) for utterance in dialogue.utterances)
        for level, items in (("dialogue", [dialogue]), ("utterance", dialogue.utterances)):
            for key, value in (pair for item in items for pair in item.items()):
                if value not in (None, "") and key not in (
                    "text",
                    "utterances",
                    "predicted",
                    "links_annotated",
                ):
                    self.fields[level, key].add(
                        [x.relation for x in value if x.relation]
                        if (level, key) == ("dialogue", "links")
                        else value
                    )
        if dialogue.predicted.get("links") is not None:
            self.fields["dialogue", "predicted links"].add([])

    def labels(self) -> Iterator[tuple[str, str, Values]]:
        """The fields whose values recur as labels do."""
        for (level, key), values in self.fields.items():
            recur = len(values.counts) <= max(values.items / 2, 20)
            if key not in NO_LABELS and values.counts and recur and not values.many:
                yield level, key, values

    def heads(self) -> Iterator[list[str]]:
        has = {key for _, key in self.fields}
        roles = self.fields.get(("utterance", "role"))
        advice = "give --roles, or --data.role_field=speaker" if "speaker" in has else "no roles"
        yield ["word", "yes"]
        for head in ("next", "sentence"):
            yield [head, "yes" if max(self.sizes, default=0) > 1 else "no: single utterances"]
        yield ["role", "yes" if roles else f"no: {advice}"]
        yield ["reference", "yes" if ("dialogue", "references") in self.fields else "no references"]
        tags = [
            f"field={key}" + " level=dialogue" * (x == "dialogue") for x, key, _ in self.labels()
        ]
        yield ["tag", f"yes: {listed(tags)}" if tags else "no labels"]
        yield ["summary", "yes" if "summary" in has else "no summaries"]
        weak = (
            "yes: targets=soft or weak" if "predicted links" in has else "no: run maskestra attach"
        )
        yield ["link", "yes" if ("dialogue", "links") in self.fields else weak]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _spread(counts: Counter[int]) -> list[str]:
    """The least, the median, the 95th centile and the most."""
    found, seen, total = [], 0, counts.total()
    wanted = [0, (total - 1) // 2, int(0.95 * (total - 1)), total - 1]
    for value in sorted(counts):
        seen += counts[value]
        found += [f"{value:,}" for rank in wanted if seen - counts[value] <= rank < seen]
    return found


def run(parser: ArgumentParser, args: list[str]) -> None:
    streams.add_input(parser)
    options, census = parser.parse_intermixed_args(args), Census()
    for dialogue in streams.dialogues_in(options):
        census.add(dialogue)
    out = terminal.console(stderr=False)
    totals = _count(census.sizes.total(), "dialogue"), _count(census.lengths.total(), "utterance")
    out.print(", ".join(totals) + "\n")
    lengths = {"utterances a dialogue": census.sizes, "characters an utterance": census.lengths}
    rows = [[name, *_spread(counts)] for name, counts in lengths.items()]
    out.print(terminal.table(["length", "least", "median", "95%", "most"], rows), "")

    counted = {key for _, key, _ in census.labels()} | {"speaker", "role", "links", "references"}
    rows = [
        [
            key,
            _count(x.items, level),
            f"{'over ' * x.many}{len(x.counts):,}",
            str(x) * (key in counted),
        ]
        for (level, key), x in census.fields.items()
    ]
    out.print(terminal.table(["field", "on", "values", "commonest"], rows), "")
    for _, key, values in census.labels():
        if suspect := [name for name in values.counts if label_key(name) in MARKERS]:
            markers = ",".join(dict.fromkeys([*streams.reading_in(options).missing, *suspect]))
            note = f'In "{key}", {listed(suspect)} is read as a label, but may mean none.'
            out.print(printable(f"{note} If it is, give --missing='[{markers}]'.\n"))
    if first := census.first:
        rows = [[u.speaker, u.role, u.text[:200]] for u in first.utterances[:6]]  # type: ignore[list-item]
        out.print(
            terminal.table(
                ["speaker", "role", f"the first turns of {first.id or 'the first dialogue'}"], rows
            ),
            "",
        )
    out.print(terminal.table(["head", "can it be fed?"], census.heads()))
