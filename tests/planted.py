"""Synthetic data with known answers, and tiny networks."""

import json
from random import Random

import pytest
import torch

from maskestra.corpora.hearings import articles, hearing
from maskestra.data.corpus import Corpus
from maskestra.data.schema import Labels, Schema
from maskestra.dialogue import Dialogue
from maskestra.encoders import DEFAULT, RoleAware
from maskestra.heads import ReferenceHead, RoleHead, SentenceHead, TagHead, WordHead
from maskestra.model.network import Network
from maskestra.training.assembly import assemble
from maskestra.training.config import Config, DataConfig, ModelConfig
from maskestra.training.datamodule import DialogueData

TINY = {"embedding": 16, "hidden": 16, "role_embedding": 4, "layers": 1, "feedforward": 32}
TINY_FLAGS = [f"--model.encoder={DEFAULT.__name__}"]
TINY_FLAGS += [f"--model.encoder.{name}={TINY[name]}" for name in ("embedding", "hidden")]
TINY_FLAGS += ["--trainer.accelerator=cpu", "--trainer.precision=32"]
needs_cuda = pytest.mark.cuda
COLOURS = ["red", "green", "blue"]


def echo_dialogues(count, seed, length=None):
    """Each utterance names a random colour, and its label is the previous utterance's colour."""
    rng = Random(seed)
    for number in range(count):
        colours = rng.choices(COLOURS, k=length or rng.randint(4, 24))
        utterances = [
            {"role": rng.choice(["agent", "customer"]), "text": f"it is {colour}", "label": label}
            for colour, label in zip(colours, ["start", *colours], strict=False)
        ]
        yield {"id": f"{seed}-{number}", "utterances": utterances}


def hearings(count=6):
    return [hearing(f"h{number}", labelled=True) for number in range(count)]


def all_heads():
    heads = {"word": WordHead(), "role": RoleHead(), "sentence": SentenceHead()}
    return heads | {"reference": ReferenceHead(), "tag": TagHead()}


def network_for(dialogues, heads=None, references=None, window=64, encoder=None):
    """An untrained network in evaluation mode."""
    torch.manual_seed(0)
    heads, encoder = heads or all_heads(), encoder or RoleAware(**TINY)
    items = {"dialogue": dialogues, "utterance": [u for d in dialogues for u in d["utterances"]]}
    links = [link for d in dialogues for link in d.get("links", ())]
    items["link"] = [{"links": link.get("relation")} for link in links]
    fields = {field for head in heads.values() for field in head.task.fields if field.closed}
    labels = {str(f): Labels.of((item.get(f.name), 1) for item in items[f.level]) for f in fields}
    schema = Schema(
        Labels.of((u.get("role"), 1) for u in items["utterance"]), labels, window=window
    )
    texts = [u["text"] for u in items["utterance"]] + [d.get("summary", "") for d in dialogues]
    references = articles() if references is None else references
    return Network(encoder, heads, schema, encoder.make_tokenizer(texts * 2), references).eval()


def corpus_of(network, dialogues):
    parsed = [Dialogue.parse(dialogue, "test") for dialogue in dialogues]
    return Corpus.of(parsed, network.recipe, list(network.heads), labelled=True)


def masked_of(network, dialogues, seed=0, heads=None):
    """Each example with its masks, which here depend on the seed alone."""
    corpus = corpus_of(network, dialogues)
    heads = list(network.heads) if heads is None else heads
    return [network.recipe.chosen(corpus[n], heads, [seed]) for n in range(len(corpus))]


def batch_of(network, dialogues, seed=0, heads=None):
    return network.recipe.collate(masked_of(network, dialogues, seed, heads))


def prepared(train, heads=None, encoder=None, seed=0, init_from=None, without=(), **data):
    """A network that has been built for some files and not trained, and its data."""
    encoder = encoder or RoleAware(**TINY)
    model = ModelConfig(encoder, heads or {"tag": TagHead()}, without, init_from)
    config = Config(seed_everything=seed, model=model, data=DataConfig(train, **data))
    network, split, _ = assemble(config)
    return network, DialogueData(split, network, config.data, seed)


def metrics_of(run):
    return json.loads((run / "metrics.json").read_text())


def flat(value):
    if isinstance(value, dict | list):
        parts = sorted(value.items()) if isinstance(value, dict) else enumerate(value)
        return [leaf for key, part in parts for leaf in (key, *flat(part))]
    return [value]
