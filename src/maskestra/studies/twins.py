"""Check that a row with pretraining and its twin from scratch have the same encoder.

A fine-tuned model takes its encoder from the pretrained one. The twin takes it from the `fit`
flags. If the two differed, the table would credit pretraining with the effect of the encoder.
"""

from collections.abc import Sequence
from typing import Any

from maskestra.errors import InputError
from maskestra.studies.flags import settings_in

_ENCODER = "model.encoder"
# A fine-tuned model inherits these too, and they decide what its encoder reads.
_READING = ("data.window", "data.utterance_tokens", "data.most_windows", "data.role_field")


def check_same_encoder(pretrain: Sequence[str], fit: Sequence[str], where: str) -> None:
    """Refuse the flags of the two steps, if leaving pretraining out would change the encoder."""
    pretrained = _inherited_settings(pretrain)
    scratch = _inherited_settings(fit)
    pretrained_class = pretrained.pop(_ENCODER, None)
    scratch_class = scratch.pop(_ENCODER, None)
    if pretrained_class != scratch_class:
        first = _class_name(pretrained_class)
        second = _class_name(scratch_class)
        if _adopts(second):  # pretraining adds a source to it, and only the reading is inherited
            pretrained = {name: x for name, x in pretrained.items() if name in _READING}
        elif first != second:
            raise InputError(
                f"{where}: pretraining has the encoder {first}, but the row from scratch has "
                f"{second}. Name one for both steps, as with --model.encoder={second} on the "
                "command line or in the study's flags."
            )
    for name, value in pretrained.items():
        if name not in scratch and value is not None:  # a setting of `fit` applies to both rows
            raise InputError(
                f"{where}: only pretraining has {name}, so the row from scratch would get another "
                f"encoder. Give --{name}={value} to both steps, on the command line or in the "
                "study's flags."
            )


def _inherited_settings(flags: Sequence[str]) -> dict[str, Any]:
    return {
        name: value
        for name, value in settings_in(flags)
        if name in (_ENCODER, *_READING) or name.startswith(f"{_ENCODER}.")
    }


def _adopts(class_name: str) -> bool:
    from maskestra.encoders import Encoder

    return class_name in Encoder.registry and Encoder.registry[class_name].adopts


def _class_name(given: object) -> str:
    if given is None:
        from maskestra.encoders import DEFAULT  # it loads torch, which most plans do without

        return DEFAULT.__name__
    return str(given).rpartition(".")[2]
