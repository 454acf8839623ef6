"""The 95% interval of κ: what to expect of it on new dialogues."""

from collections import Counter, defaultdict
from random import Random

from maskestra.scoring import Tally
from maskestra.scoring.groups import groups_of
from maskestra.scoring.labels import Items

ENOUGH_DIALOGUES = 10  # with fewer, stretches are resampled instead
STRETCHES = 20
MOST_BLOCKS = 1000  # more dialogues than this are resampled in blocks, which bounds the memory


class Sample:
    """The scored items of one field, kept by dialogue so that they can be resampled."""

    def __init__(self) -> None:
        self.blocks: dict[int, Tally] = defaultdict(Counter)
        self.first_dialogues: dict[int, Items] = {}  # by number, in case stretches are needed

    def add(self, number: int, items: Items) -> None:
        """Add a dialogue's items. Each dialogue has its own number, counted from 0."""
        block = number if number < MOST_BLOCKS else Random(number).randrange(MOST_BLOCKS)
        self.blocks[block].update(items.tally())
        self._keep(number, items)

    def update(self, other: "Sample") -> None:
        """Add the dialogues of another sample, such as another process's."""
        for block, counts in other.blocks.items():
            self.blocks[block].update(counts)
        for number, items in other.first_dialogues.items():
            self._keep(number, items)

    def _keep(self, number: int, items: Items) -> None:
        if len(self.first_dialogues) < ENOUGH_DIALOGUES:
            self.first_dialogues[number] = items

    def interval(self) -> dict[str, float]:
        """`kappa_low` and `kappa_high`. The same items always give the same interval."""
        from maskestra.scoring import bootstrap  # numpy is slow to import

        if len(self.first_dialogues) >= ENOUGH_DIALOGUES:
            low, high = bootstrap.interval(list(self.blocks.values()))
        else:
            dialogues = [items for _, items in sorted(self.first_dialogues.items())]
            sizes = [len(items) for items in dialogues]
            stretches = [
                dialogues[group.dialogue].stretch(group.start, group.stop).tally()
                for group in groups_of(sizes, STRETCHES)
            ]
            low, high = bootstrap.interval(stretches, cut_from=sizes)
        return {"kappa_low": low, "kappa_high": high}
