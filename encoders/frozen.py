"""Features of each utterance from a frozen checkpoint, its n-grams and its neighbours."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from maskestra.data.batch import Inputs
from maskestra.data.masking import FIRST_ROLE
from maskestra.data.schema import Schema
from maskestra.data.tokenizer import Tokenizer
from maskestra.encoders.adopted import Adopted
from maskestra.encoders.base import Encoded, Encoder
from maskestra.errors import InputError
from maskestra.files import digest, file_digest
from maskestra.layers.backbone import model as models
from maskestra.layers.backbone.adapter import SHIPPED, apply_adapter, weights_digest
from maskestra.layers.backbone.config import read_settings
from maskestra.layers.backbone.states import adapt_and_check
from maskestra.layers.backbone.tokenizer import read_tokenizer
from maskestra.layers.features import conversation
from maskestra.layers.features.blocks import Features, joined
from maskestra.layers.features.context import Context
from maskestra.layers.features.conversation import Neighbours
from maskestra.layers.features.ngrams import BUCKETS, NGrams, Rarity, unit_rows
from maskestra.layers.features.states import CheckpointStates, Standardised

log = logging.getLogger(__name__)

CHECKPOINT = "intfloat/e5-small-v2"
VOCABULARY = 8000  # without a checkpoint, its tokens only measure the size of a batch
NEARBY = (-3, -2, -1, 1, 2, 3)
CUES = ("turns", "length", "echoes")
# How much each block of features is expected to matter, before the labels have their say.
VARIANCES = {
    "states": 1.0,
    "previous_states": 0.09,
    "nearby_states": 0.05,
    "pretrained_own": 0.15,
    "pretrained_in_context": 0.1,
    "words": 0.1,
    "characters": 0.1,
    "edges": 0.1,
    "previous_words": 0.02,
    "next_words": 0.01,
    "turns": 0.1,
    "length": 0.1,
    "echoes": 0.5,
}
WITHOUT_STATES = 4  # the other blocks matter this many times as much without a checkpoint


class Frozen(Encoder):
    """Gives fixed features of each utterance, on which a tag head is solved in seconds.

    With many labels, a BiLSTM over the utterances' features is trained as well.

    Args:
        checkpoint: A Hugging Face text encoder, by name or folder. With null, nothing is
            downloaded, and only n-grams and turn-taking are read.
        adapter: A file of changes to the checkpoint's weights. With auto, the shipped one is used
            if it fits the checkpoint. With null, none is.
        context: The width of one direction of the BiLSTM.
    """

    checkpoint: str | None = CHECKPOINT
    adapter: str | None = "auto"
    context: int = 128

    reads_apart = False  # its cues tell of the neighbours
    has_tokens = False
    reads_text = True
    adopts = True
    tokenizer_settings = ("checkpoint", "adapter")
    optional_layers = ("knowledge", "trained")

    # So that a saved model opens without its checkpoint, `fitted` holds:
    #   config, tied: as for `Transformer`.
    #   weights: a digest of the checkpoint's weights with the adapter's changes.
    #   pretrained: the description of the model that was adopted, if one was.
    #   measured: true once the scaling statistics have been taken.
    #   features_only: true if there is no BiLSTM.

    @property
    def learns_tokenizer(self) -> bool:  # type: ignore[override]
        return self.checkpoint is None

    @property
    def crf(self) -> bool:  # type: ignore[override]
        return self.width > 0

    @property
    def width(self) -> int:
        return 0 if self.fitted.get("features_only") else 2 * self.context

    def give_only_features(self, wanted: bool) -> bool:
        self.fitted["features_only"] = wanted
        return wanted

    def adopt(self, other: Encoder, schema: Schema) -> None:
        self._adopted = (Adopted(other, schema),)  # in a tuple, it is not a layer until `build`
        self.fitted["pretrained"] = self._adopted[0].describe()

    def make_tokenizer(self, texts: Iterable[str]) -> Tokenizer:
        if self.checkpoint is None:
            return Tokenizer.train(texts, VOCABULARY, lowercase=True)
        with _advising():
            return read_tokenizer(self.checkpoint, self._settings(self.checkpoint))

    def _settings(self, checkpoint: str) -> dict[str, Any]:
        if "config" not in self.fitted:
            self.fitted["config"] = read_settings(checkpoint)
        return self.fitted["config"]

    def build(self, schema: Schema, tokenizer: Tokenizer) -> None:
        super().build(schema, tokenizer)
        self.require_positive("context")
        self.roles = FIRST_ROLE + len(schema.roles)
        self.word_rarity, self.character_rarity, self.echo_rarity = Rarity(), Rarity(), Rarity()
        dense = {}
        self.states = self.pretrained = None
        if self.checkpoint is not None:
            self.states = CheckpointStates(self._model(self.checkpoint, tokenizer), tokenizer)
            dense["states"] = self.states.width
        if "pretrained" in self.fitted:
            (adopted,) = getattr(self, "_adopted", [None])
            self.pretrained = adopted or Adopted.from_description(self.fitted["pretrained"])
            dense |= self.pretrained.widths
        self.scaling = nn.ModuleDict({name: Standardised(width) for name, width in dense.items()})
        self.dense_widths = dense
        if self.width:
            cue_width = sum(self.feature_widths[name] for name in CUES)
            self.trained = Context(sum(dense.values()), cue_width, self.width, schema)

    def _model(self, checkpoint: str, tokenizer: Tokenizer) -> Any:
        """The checkpoint with its adapter or, for a saved model, a shape for the saved weights."""
        settings = self._settings(checkpoint)
        if "weights" in self.fitted:
            model = models.make_untrained(checkpoint, settings, self.fitted["tied"])
            models.adapt(model)
            return model
        with _advising():
            model = models.load_pretrained(checkpoint, settings)
        adapt_and_check(checkpoint, model, tokenizer)
        self.fitted["tied"] = models.is_tied(model)
        self.fitted["weights"] = self._add_adapter(models.encoder_of(model))
        return model

    def _add_adapter(self, model: nn.Module) -> str:
        """Returns a digest of the weights as they then are."""
        base = weights_digest(model)
        if self.adapter is None:
            return base
        path = SHIPPED if self.adapter == "auto" else Path(self.adapter).expanduser()
        if apply_adapter(path, model, base):
            return digest(base, file_digest(path))
        if self.adapter != "auto":
            raise InputError(f"model.encoder.adapter: {path} was made for another checkpoint.")
        log.info(
            f"The shipped adapter does not fit the weights of {self.checkpoint}: it is unused."
        )
        return base

    @property
    def feature_widths(self) -> dict[str, int]:
        widths = dict(self.dense_widths)
        if self.states is not None:
            widths |= dict.fromkeys(["previous_states", "nearby_states"], self.states.width)
        ngrams = ["words", "characters", "edges", "previous_words", "next_words"]
        return (
            widths
            | dict.fromkeys(ngrams, BUCKETS)
            | {
                "turns": conversation.TURN_WIDTH + self.roles,
                "length": len(conversation.LENGTH_CENTRES),
                "echoes": conversation.ECHO_WIDTH,
            }
        )

    @torch.no_grad()
    def begin_training(self, sample: Iterable[Inputs]) -> None:
        if self.states is not None:
            self.states.cache_key = self.fitted["weights"]
        if self.fitted.get("measured"):
            return
        texts: list[str] = []
        dense = []
        for inputs in sample:
            texts += inputs.texts
            dense.append(self._dense(inputs))
        for name, scaling in self.scaling.items():
            cast(Standardised, scaling).measure(joined([own[name] for own in dense]))
        ngrams = NGrams(texts)
        self.word_rarity.measure(ngrams.words)
        self.character_rarity.measure(ngrams.characters)
        self.echo_rarity.measure(ngrams.vocabulary)
        self.fitted["measured"] = True

    def read(self, inputs: Inputs) -> Encoded:
        dense = {name: self.scaling[name](own) for name, own in self._dense(inputs).items()}
        neighbours = Neighbours(inputs)
        features = dense | self._from_texts(inputs, neighbours)
        if self.states is not None:
            nearby = [neighbours.features(dense["states"], distance) for distance in NEARBY]
            features["previous_states"] = neighbours.features(dense["states"], -1)
            features["nearby_states"] = sum(nearby) / len(NEARBY) ** 0.5
        boost = WITHOUT_STATES if self.states is None else 1
        weighted = {name: x * (boost * VARIANCES[name]) ** 0.5 for name, x in features.items()}

        own = in_context = features["length"][:, :0]
        if self.width:
            cues = torch.cat([features[name] for name in CUES], 1)
            own, in_context = self.trained(list(dense.values()), features["words"], cues, inputs)
        return Encoded(inputs, own[:0], own, in_context, features=weighted)

    def _dense(self, inputs: Inputs) -> dict[str, Tensor]:
        """The states of the frozen networks, before they are standardised."""
        dense = {}
        if self.states is not None:
            dense["states"] = self.states(inputs.tokens, inputs.utterances)
        if self.pretrained is not None:
            dense |= self.pretrained(inputs)
        return dense

    def _from_texts(self, inputs: Inputs, neighbours: Neighbours) -> Features:
        def on_device(array: Any) -> Tensor:
            return inputs.utterances.tensor(array.astype(np.float32))

        ngrams = NGrams(inputs.texts)
        words = unit_rows(self.word_rarity(ngrams.words))
        turns = on_device(conversation.turn_taking(neighbours))
        echoes = conversation.echoes(self.echo_rarity(ngrams.vocabulary), neighbours)
        return {
            "words": words,
            "characters": unit_rows(self.character_rarity(ngrams.characters)),
            "edges": unit_rows(ngrams.edges),
            "previous_words": neighbours.features(words, -1),
            "next_words": neighbours.features(words, 1),
            "turns": torch.cat([turns, one_hot(inputs.roles, self.roles)], 1),
            "length": on_device(conversation.lengths(ngrams.lengths)),
            "echoes": on_device(echoes),
        }


@contextmanager
def _advising() -> Iterator[None]:
    """Add what can be done about a checkpoint that cannot be had."""
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{error}\nThe first fit downloads this checkpoint from Hugging Face. Without a "
            "network, copy its folder from another machine and give "
            "--model.encoder.checkpoint=./FOLDER. To download nothing, at some cost in accuracy, "
            "give --model.encoder.checkpoint=null."
        ) from None
