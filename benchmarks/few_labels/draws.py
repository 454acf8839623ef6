"""The tasks of the few-label race, and the labels that each method is given.

A draw is a pool of whole training dialogues in which only some utterances keep their label. Every
method gets the same file, with the label in the field `label` and no other annotation.
"""

import random
from dataclasses import dataclass
from functools import cache
from itertools import product

import maskestra
from maskestra.corpora.splits import split_of_few
from maskestra.dialogue import Dialogue, Utterance

FIELDS = {
    "talkmoves": "move",
    "persuasion": "strategy",
    "dailydialog": "act",
    "casino": "strategy",
    "swda": "act",
    "mrda": "act",
}
SIZES = (50, 100, 300, 1200)
WAYS = ("scattered", "stretches")
SEEDS = (0, 1, 2)
POOL_UTTERANCES = 3000
TEST_LABELS = 4000  # or the whole test split, where that is smaller
UNUSED_LABELS = 10_000  # the test's and others outside the pool, which an interval should describe
STRETCH_LABELS = 50  # a coder labels this many in a row, or up to the end of the dialogue


@dataclass(frozen=True)
class Draw:
    corpus: str
    size: int
    way: str
    seed: int


def every_draw(corpora=FIELDS, sizes=SIZES, ways=WAYS, seeds=SEEDS):
    for corpus, seed, way, size in product(corpora, seeds, ways, sizes):
        yield Draw(corpus, size, way, seed)


@cache
def dialogues_of(corpus, split):
    """A split's dialogues, with their speakers, roles, texts and the task's labels alone.

    A corpus outside the catalogue is a file with labels in `act`, and is split by a hash.
    """
    field = FIELDS.get(corpus, "act")
    if corpus in FIELDS:
        dialogues = maskestra.read(f"{corpus}:{split}")
    else:
        dialogues = (one for one in maskestra.read(corpus) if split_of_few(str(one.id)) == split)

    def plain(utterance):
        kept = {key: utterance[key] for key in ("speaker", "role", "text") if key in utterance}
        if field in utterance:
            kept["label"] = utterance[field]
        return Utterance(kept)

    return [
        Dialogue(id=dialogue.id, utterances=[plain(u) for u in dialogue.utterances])
        for dialogue in dialogues
    ]


def labelled_places(dialogue):
    return [place for place, utterance in enumerate(dialogue.utterances) if "label" in utterance]


def first_dialogues(dialogues, seed, enough, size_of):
    """Labelled dialogues in a random order, until their sizes add up to `enough`."""
    shuffled = [dialogue for dialogue in dialogues if labelled_places(dialogue)]
    random.Random(seed).shuffle(shuffled)
    chosen = []
    total = 0
    for dialogue in shuffled:
        if total >= enough:
            break
        chosen.append(dialogue)
        total += size_of(dialogue)
    return chosen


def pool_of(corpus, seed):
    """About 3,000 training utterances, with all their labels. Each seed has a pool of its own."""
    training = dialogues_of(corpus, "train")
    return first_dialogues(training, seed, POOL_UTTERANCES, lambda d: len(d.utterances))


@cache
def test_of(corpus):
    """The dialogues that every method is scored on. None has the text of a training dialogue."""
    dialogues = dialogues_of(corpus, "test")
    if corpus == "casino":  # its test split alone has fewer than 2,000 labels
        dialogues = dialogues + dialogues_of(corpus, "val")
    training = {texts_of(dialogue) for dialogue in dialogues_of(corpus, "train")}
    new = [dialogue for dialogue in dialogues if texts_of(dialogue) not in training]
    return first_dialogues(new, 0, TEST_LABELS, count_labels)


def validation_of(draw):
    """The dialogues on which settings are tried. None of them is in the test."""
    if draw.corpus == "casino":  # its validation split is in its test, so the undrawn labels serve
        chosen = set(chosen_places(draw))
        return [
            keeping_labels(one, {n for n in labelled_places(one) if (number, n) not in chosen})
            for number, one in enumerate(pool_of(draw.corpus, draw.seed))
        ]
    return first_dialogues(dialogues_of(draw.corpus, "val"), 0, TEST_LABELS // 2, count_labels)


@cache
def others_of(corpus):
    """More labelled dialogues: none is in the test, and some may be in a pool."""
    tested = {dialogue.id for dialogue in test_of(corpus)}
    everything = [one for split in ("train", "val", "test") for one in dialogues_of(corpus, split)]
    untested = [dialogue for dialogue in everything if dialogue.id not in tested]
    return first_dialogues(untested, 0, UNUSED_LABELS - TEST_LABELS, count_labels)


def unused_of(draw):
    """Those of the other dialogues that are not in this draw's pool."""
    pool = {dialogue.id for dialogue in pool_of(draw.corpus, draw.seed)}
    return [dialogue for dialogue in others_of(draw.corpus) if dialogue.id not in pool]


def count_labels(dialogue):
    return len(labelled_places(dialogue))


def texts_of(dialogue):
    return tuple(utterance.text for utterance in dialogue.utterances)


def chosen_places(draw):
    """The (dialogue, utterance) numbers that keep their labels. A larger draw holds a smaller."""
    length = STRETCH_LABELS if draw.way == "stretches" else 1
    stretches = []
    for number, dialogue in enumerate(pool_of(draw.corpus, draw.seed)):
        places = [(number, place) for place in labelled_places(dialogue)]
        stretches += [places[start : start + length] for start in range(0, len(places), length)]
    random.Random(draw.seed).shuffle(stretches)
    return [place for stretch in stretches for place in stretch][: draw.size]


def training_of(draw):
    """The pool, without the labels that were not drawn."""
    chosen = set(chosen_places(draw))
    return [
        keeping_labels(dialogue, {place for owner, place in chosen if owner == number})
        for number, dialogue in enumerate(pool_of(draw.corpus, draw.seed))
    ]


def keeping_labels(dialogue, places=()):
    """A copy of the dialogue that has labels only at the given places."""
    utterances = [
        Utterance({key: value for key, value in u.items() if key != "label" or place in places})
        for place, u in enumerate(dialogue.utterances)
    ]
    return Dialogue(id=dialogue.id, utterances=utterances)
