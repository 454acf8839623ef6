"""Build a new network to fit the training data."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from maskestra.corpora import corpus_of, locate
from maskestra.corpora.catalogue import CATALOGUE
from maskestra.data.schema import ABSENT, Field, Labels, Schema
from maskestra.data.store import VERSION
from maskestra.data.tokenizer import Tokenizer
from maskestra.dialogue import Label
from maskestra.encoders import DEFAULT, Encoder
from maskestra.errors import InputError, listed
from maskestra.files import cached, digest
from maskestra.formats.references import Reference, read_references
from maskestra.heads import Head
from maskestra.identity.record import Record
from maskestra.model.folder import load_model
from maskestra.model.network import Network
from maskestra.model.transfer import adopts, inherited_encoder, transfer
from maskestra.training.config import Config, DataConfig
from maskestra.training.splits import checks
from maskestra.training.splits.holdout import sampled
from maskestra.training.splits.split import Split, Survey, split_for_fit
from maskestra.training.splits.subset import Subset, labels_of, roles_of

log = logging.getLogger(__name__)

MOST_FOR_TOKENIZER = 1_000_000  # utterances of a source


def assemble(config: Config) -> tuple[Network, Split, Record]:
    """A network for the config's data, its split, and what it has seen before this run.

    The labels, roles and tokenizer come from the training side alone, or from `init_from`.
    """
    model, data = config.model, config.data
    if model.encoder is None or not model.heads:
        raise InputError("The model needs an encoder and a head. Try --config pretrain.")
    source = load_model(Path(model.init_from).expanduser()) if model.init_from else None
    inherits = source is not None and not adopts(model.encoder, source.encoder)
    if source is None or not inherits:
        encoder = model.encoder.unbuilt()
    else:
        given = config.given_settings("model.encoder", model.encoder)
        encoder = inherited_encoder(source.encoder, type(model.encoder), given)

    heads = {name: head.unbuilt() for name, head in model.heads.items()}
    heads = _keep(heads, lambda name: "model.without names it" if name in model.without else None)
    heads = _keep(heads, lambda name: heads[name].unsuited(encoder))
    _check_tokens(encoder, heads)

    schema, inherited = _starting_schema(source, data), seen_by(source)
    survey = Survey(data, {name: head.task for name, head in heads.items()}, schema)
    solvable = all(head.solves for head in heads.values()) and encoder.give_only_features(True)
    split = split_for_fit(survey, config.seed_everything, inherited, config.solve_up_to * solvable)
    encoder.give_only_features(split.solved)
    train = split.chosen["train"]
    _check(split, config)
    heads = _keep(heads, lambda name: _starved(train, name))

    schema = _learnt_schema(schema, heads, split)
    references = _reference_texts(data) or (source.recipe.references if source else [])
    _check_references(heads, references, config)
    if source is not None and inherits:
        network = Network(encoder, heads, schema, source.recipe.tokenizer, references)
        log.info(transfer(source, network))
        if split.solved:
            log.warning(
                "The heads are solved anew, from data.train alone. To keep what the model in "
                "model.init_from had learnt of the labels, give its training files too."
            )
    else:
        read = any(head.use_references is not False for head in heads.values())
        tokenizer = _tokenizer(train, encoder, [text.text for text in references if read])
        if source is not None:
            encoder.adopt(source.encoder, source.recipe.schema)
            log.info(f"The {type(source.encoder).__name__} of model.init_from is read, frozen.")
        network = Network(encoder, heads, schema, tokenizer, references)
    network.reading, network.record = data.kept_by_model(), split.record
    return network, split, inherited


def seen_by(network: Network | None) -> Record:
    """What a model has been trained on. Of one without a record, only its fields are known."""
    if network is None:
        return Record.blank()
    if network.record is not None:
        return network.record.trained_on()
    tasks = network.recipe.tasks.values()
    return Record.blank(unknown=[field.key for task in tasks for field in task.fields])


def _keep(heads: Mapping[str, Head], objection: Callable[[str], str | None]) -> dict[str, Head]:
    """Leave out the heads that there is a reason against, and give the reason."""
    reasons = {name: objection(name) for name in heads}
    notes = [f"The head {name} is left out: {why}." for name, why in reasons.items() if why]
    if len(notes) == len(heads):
        raise InputError(" ".join([*notes, "Add another head."]))
    for note in notes:
        log.info(note)
    return {name: head for name, head in heads.items() if not reasons[name]}


def _check_tokens(encoder: Encoder, heads: Mapping[str, Head]) -> None:
    for name, head in heads.items():
        if not encoder.has_tokens and (head.reads_tokens or head.use_references is not False):
            raise InputError(
                f"The head {name} may read words' states or references, and "
                f"{type(encoder).__name__} gives neither. Add --model.encoder={DEFAULT.__name__} "
                "or --model.encoder=Transformer."
            )


def _starved(train: Sequence[Subset], head: str) -> str | None:
    if checks.lacks_targets(train, head):
        return f"the training data that it is on for has no {train[0].tasks[head].needs}"
    return None


def _check(split: Split, config: Config) -> None:
    train = split.chosen["train"]
    checks.check_targets(train)
    checks.check_head_names(split.chosen, list(config.model.heads or ()))
    checks.check_labels(train)


def _check_references(
    heads: Mapping[str, Head], references: Sequence[Reference], config: Config
) -> None:
    for name, head in heads.items():
        setting = f"model.heads.{name}.use_references"
        if head.use_references and not references and setting in config.given:
            raise InputError(
                f"{setting} is true, but there are no reference texts. Name their file with "
                "--data.references, or leave the setting out."
            )


def _starting_schema(source: Network | None, data: DataConfig) -> Schema:
    schema = source.recipe.schema if source else Schema(Labels(), {})
    if source and source.record is None:  # format 1 always had a limit, whether or not one was set
        schema = replace(schema, most_windows=None)
    return replace(schema, reads_gaps=True, **data.schema_settings())


def _learnt_schema(schema: Schema, heads: Mapping[str, Head], split: Split) -> Schema:
    train = split.chosen["train"]
    fields = [field for head in heads.values() for field in head.task.fields if field.closed]
    roles = schema.roles.including(roles_of(train))
    uncoded = {str(field): _uncoded_roles(field, split) for field in fields}
    return replace(
        schema,
        roles=roles,
        labels={str(field): labels_of(train, field) for field in fields},
        uncoded_roles={name: own for name, own in uncoded.items() if own},
    )


def _uncoded_roles(field: Field, split: Split) -> tuple[Label, ...]:
    """The roles that speak in the training data, and that no label is given for."""
    if field.level != "utterance":
        return ()
    train, val = split.chosen["train"], split.chosen.get("val", [])
    coded = roles_of([*train, *val], field)
    spoken = roles_of(train).names
    if field.roles:
        spoken = tuple(role for role in spoken if Labels(field.roles).index(role) != ABSENT)
    uncoded = tuple(role for role in spoken if coded.index(role) == ABSENT)
    if uncoded:
        log.warning(
            f'No utterance of these roles has a label in "{field.name}", so they will get no '
            f"prediction: {listed(uncoded)}."
        )
    return uncoded


def _reference_texts(data: DataConfig) -> list[Reference]:
    """The file that is named, or else the texts that the catalogue's corpora bring."""
    if data.references is not None:
        return read_references(locate(data.references), data.encoding)
    corpora = {corpus_of(source.path) for source in data.sources("train")}
    cited = {CATALOGUE[name].cites for name in corpora if name}
    files = (locate(f"{name}:references") for name in sorted(filter(None, cited)))
    return [text for file in files for text in read_references(file)]


def _tokenizer(train: Sequence[Subset], encoder: Encoder, more_texts: Sequence[str]) -> Tokenizer:
    """From the training dialogues, their free-text targets, and `more_texts`."""
    if not encoder.learns_tokenizer:
        return encoder.make_tokenizer([])
    tasks = train[0].tasks.values()
    fields = sorted({field for task in tasks for field in task.fields if not field.closed}, key=str)

    def texts() -> Iterator[str]:
        for subset in train:
            share = MOST_FOR_TOKENIZER / max(subset.metadata.sizes[subset.dialogues].sum(), 1)
            yield from subset.files.texts(sampled(subset, min(share, 1), 0).dialogues)
            for field in fields:
                for text, count in subset.metadata.counted(field, subset.dialogues):
                    yield from [str(text)] * count
        yield from more_texts

    def fill(folder: Path) -> None:
        (folder / "json").write_text(encoder.make_tokenizer(texts()).json, "utf-8")

    signatures = [subset.signature() for subset in train]
    key = digest(VERSION, encoder.describe(), signatures, fields, more_texts)
    return Tokenizer((cached("tokenizers", key, fill) / "json").read_text("utf-8"))
