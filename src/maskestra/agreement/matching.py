"""Put all the coders' labels side by side, in one version of each dialogue."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from maskestra.agreement.coders import Coder
from maskestra.agreement.sources import CodedSource
from maskestra.dialogue import Dialogue, Utterance, labels_in
from maskestra.errors import InputError, counted
from maskestra.identity.fingerprints import Fingerprints
from maskestra.identity.merging import Merger
from maskestra.identity.search import stock_contents
from maskestra.identity.versions import Version, families, merge_family
from maskestra.scoring.gold import SOFTWARE_MARKERS, marker_error

log = logging.getLogger(__name__)

_CONTEXT = ("turn", "speaker", "role", "text")


def side_by_side(sources: Sequence[CodedSource], coders: Sequence[Coder]) -> list[Dialogue]:
    """Each dialogue once, with each coder's labels under that coder's `column`.

    The versions that several sources have of a dialogue are found and merged as in training.
    """
    versions: list[Version] = []
    for number, source in enumerate(sources):
        own_coders = [coder for coder in coders if number in coder.sources]
        for dialogue in source.dialogues:
            coded = _with_columns(dialogue, own_coders, source.missing_is_settled)
            versions.append(Version(coded, frozenset([number]), (len(versions),)))
    if len(sources) == 1:
        return [version.dialogue for version in versions]

    members = defaultdict(list)
    for family, version in zip(_families(sources), versions, strict=True):
        members[family].append(version)
    return _merged(list(members.values()), coders)


def _with_columns(dialogue: Dialogue, coders: Sequence[Coder], settled: bool) -> Dialogue:
    """A copy that has only what is said, and these coders' labels."""
    utterances = []
    for number, utterance in enumerate(dialogue.utterances, 1):
        context = {key: utterance[key] for key in _CONTEXT if key in utterance}
        columns = _columns(utterance, coders, settled, f"{dialogue.origin}, utterance {number}")
        utterances.append(Utterance(context | columns))
    copy = Dialogue(_columns(dialogue, coders, settled, dialogue.origin))
    copy.update(id=dialogue.id, utterances=utterances)
    copy.origin = dialogue.origin
    return copy


def _columns(
    item: Mapping[str, Any], coders: Sequence[Coder], settled: bool, where: str
) -> dict[str, Any]:
    """The labels that these coders gave one utterance or dialogue."""
    columns = {}
    for coder in coders:
        value = item.get(coder.field)
        try:
            if labels_in(value) is not None:
                columns[coder.column] = value
        except InputError as error:
            raise InputError(f"{where}: {error}.") from None
        if not settled and isinstance(value, str) and value in SOFTWARE_MARKERS:
            raise marker_error(where, coder.field, value)
    return columns


def _families(sources: Sequence[CodedSource]) -> list[int]:
    """A number for each dialogue, which those that share most of their text have in common."""
    prints = Fingerprints.joined([Fingerprints.of_dialogues(x.dialogues) for x in sources])
    files = np.repeat(np.arange(len(sources)), [len(x.dialogues) for x in sources])
    everything = np.ones(len(prints), bool)
    return list(families(prints, files, everything, stock_contents(prints, files)).tolist())


def _merged(related: list[list[Version]], coders: Sequence[Coder]) -> list[Dialogue]:
    """Merge each family. Within one source a later label wins, but two sources must not differ."""
    dialogues = []
    changed: Counter[Coder] = Counter()
    for family in related:
        merger = Merger([coder.column for coder in coders])
        dialogues += [version.dialogue for version in merge_family(family, merger)]
        for coder in coders:
            changed[coder] += merger.changed[coder.column]
            if changed[coder] and len(coder.sources) > 1:
                raise InputError(
                    f'{family[-1].dialogue.origin}: its labels in "{coder.field}" differ from '
                    f"those of {family[0].dialogue.origin}. Several --fields are one coder each. "
                    "To compare the files with each other, name one field."
                )
    for coder, count in (+changed).items():
        log.warning(
            f"{coder.name} has some dialogues twice, and they differ in "
            f"{counted(count, 'label')}. The later ones are compared."
        )
    return dialogues
