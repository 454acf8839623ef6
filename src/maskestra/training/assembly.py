"""Build a new network to fit the training data."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from maskestra.data.schema import Labels, Schema
from maskestra.encoders import Encoder
from maskestra.errors import InputError
from maskestra.heads import Head
from maskestra.model.network import Network
from maskestra.model.transfer import inherited_encoder, transfer
from maskestra.training.datamodule import DialogueData
from maskestra.training.survey import fed_heads, labels_of, roles_of, tokenizer_of

log = logging.getLogger(__name__)


def assemble(
    encoder: Encoder, heads: Mapping[str, Head], data: DialogueData, source: Network | None
) -> Network:
    """Labels, roles and the tokenizer come from the training split alone, or from `source`."""
    schema = replace(
        source.recipe.schema if source else Schema(Labels(), {}), **data.schema_settings
    )
    if source is not None:
        encoder = inherited_encoder(encoder, source.encoder)
    tasks = {name: heads[name].task for name in _suited(heads, encoder)}
    data.survey(tasks, schema.role_field, ["train", "val", "test"])
    train = data.parts["train"]
    heads = {name: heads[name] for name in fed_heads(train)}
    labels = {str(f): labels_of(train, f) for name in heads for f in tasks[name].fields if f.closed}
    schema = replace(schema, roles=schema.roles.including(roles_of(train)), labels=labels)
    references = data.reference_texts()

    if source is None:
        read = any(head.use_references for head in heads.values())
        tokenizer = tokenizer_of(train, encoder, [r.text for r in references if read])
        return Network(encoder, heads, schema, tokenizer, references)
    recipe = source.recipe
    network = Network(encoder, heads, schema, recipe.tokenizer, references or recipe.references)
    log.info(transfer(source, network))
    return network


def _suited(heads: Mapping[str, Head], encoder: Encoder) -> list[str]:
    reasons = {name: head.unsuited(encoder) for name, head in heads.items()}
    left_out = [f"The head {name} is left out: {why}." for name, why in reasons.items() if why]
    if len(left_out) == len(heads):
        raise InputError(" ".join([*left_out, "Add another head."]))
    for note in left_out:
        log.info(note)
    return [name for name, why in reasons.items() if not why]
