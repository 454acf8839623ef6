"""Made-up dialogues in which no two say the same, and labels that only memory can get right."""

import json
from random import Random

import maskestra

SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
FILLERS = ["Okay.", "Yeah.", "Mm-hmm.", "Right."]
TINY = {
    "model.encoder": "HBLSTMCRF",
    "model.encoder.embedding": 16,
    "model.encoder.hidden": 16,
    "trainer.precision": 32,
    "trainer.accelerator": "cpu",
    "trainer.max_epochs": 1,
    "trainer.enable_progress_bar": False,
}


def sentence(rng):
    words = ("".join(rng.choices(SYLLABLES, k=rng.randint(1, 3))) for _ in range(rng.randint(3, 7)))
    return " ".join(words).capitalize() + rng.choice(".?")


def utterance(rng):
    """A filler, a fragment without a full stop, or one or two sentences."""
    kind = rng.random()
    if kind < 0.2:
        return rng.choice(FILLERS)
    if kind < 0.35:
        return sentence(rng)[:-1].lower()
    return " ".join(sentence(rng) for _ in range(1 + (kind > 0.8)))


def calls(count, seed, size=12, labels="abcd", first_id=1):
    """Numbered from `first_id`, with labels drawn at random."""
    rng = Random(seed)
    dialogues = []
    for number in range(first_id, first_id + count):
        utterances = []
        for _ in range(size):
            role = rng.choice(["agent", "caller"])
            said = {"speaker": role.title(), "role": role, "text": utterance(rng)}
            utterances.append(said | ({"label": rng.choice(labels)} if labels else {}))
        dialogues.append({"id": str(number), "utterances": utterances})
    return dialogues


def saved(dialogues, path):
    maskestra.write(dialogues, path, overwrite=True)
    return path


def tag(out, train, config="tag", val=None, test=None, **overrides):
    """`maskestra.fit` on a tiny network. A double underscore in a keyword stands for a dot."""
    settings = TINY | {name.replace("__", "."): value for name, value in overrides.items()}
    return maskestra.fit(config, train=train, val=val, test=test, out=out, overrides=settings)


def support(run, side="val"):
    """How many labels one side's figures are of."""
    return sum(row["support"] for row in run.metrics["per_label"][f"{side}/tag"].values())


def marks(results, field="label"):
    """What the model had seen of each utterance, by dialogue."""
    return [[u.predicted[field].get("seen") for u in d.utterances] for d in results]


def printed_metrics(output):
    """The figures that `validate`, `test` or `score` has printed."""
    if output.startswith("{"):
        return json.loads(output)
    rows = (line.split() for line in output.splitlines())
    return {row[0]: float(row[1]) for row in rows if len(row) == 2 and "/" in row[0]}
