"""Take a run up again from its checkpoint, and refuse whatever would make it another run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from maskestra.errors import InputError
from maskestra.identity.record import Record
from maskestra.layers.component import Component
from maskestra.model.network import Network
from maskestra.training import format1
from maskestra.training.checkpoint import Checkpoint, RunState
from maskestra.training.config import SCHEMA, Config
from maskestra.training.splits.split import Split, Survey, distinct, run_record, split_for_fit

_OPTIMISER = ("learning_rate", "warmup_steps", "weight_decay")
_RUN = ("seed_everything", "monitor", "averaging")


def fixed_settings(config: Config, network: Network) -> dict[str, Any]:
    """By flag, the settings beyond the network's that a resumed run cannot change."""
    settings = {f"model.{name}": getattr(config.model, name) for name in _OPTIMISER}
    left_out = sorted(set(config.model.heads or ()) - set(network.heads))
    return settings | {name: getattr(config, name) for name in _RUN} | {"left out": left_out}


def resume(config: Config, checkpoint: Checkpoint) -> tuple[Config, Network, Split, RunState]:
    """The run as it was. A setting that is not given again is the checkpoint's."""
    network = checkpoint.network()
    fields = [field.key for task in network.recipe.tasks.values() for field in task.fields]
    state = checkpoint.state(Record.blank(unknown=fields if config.model.init_from else ()))
    if checkpoint.is_format1:
        config = without_format1_placeholders(config)
    where = f"the checkpoint {checkpoint.path}"
    check_same_network(config, network, where, state.settings.get("left out"))
    config = _with_settings(config, state.settings, where)

    survey = Survey(config.data, network.recipe.tasks, network.recipe.schema)
    if state.split_by_id:
        split = _format1_split(survey, config.seed_everything, state.inherited)
    else:
        split = split_for_fit(survey, config.seed_everything, state.inherited)
    _check_same_data(checkpoint, state.digests, split.digests())
    network.reading, network.record = config.data.kept_by_model(), split.record
    return config, network, split, replace(state, settings=fixed_settings(config, network))


def check_same_network(
    config: Config, network: Network, where: str, left_out: list[str] | None = None
) -> None:
    """Refuse a given setting that a trained network cannot obey.

    `left_out` names the heads that its run had and did not build, if they are known.
    """
    model = config.model
    pairs: dict[str, tuple[Component, Component]] = {}
    if model.encoder is not None:
        pairs["model.encoder"] = model.encoder, network.encoder
    for name, head in (model.heads or {}).items():
        if name in network.heads and name in model.without:
            raise _conflict("model.without", name, "that head", where)
        if name in network.heads:
            pairs[f"model.heads.{name}"] = head, network.heads[name]
        elif left_out is not None and name not in (*left_out, *model.without):
            raise _conflict("model.heads", name, "no such head", where)

    for flag, (wanted, saved) in pairs.items():
        if type(wanted) is not type(saved):
            raise _conflict(flag, type(wanted).__name__, type(saved).__name__, where)
        for name, value in config.given_settings(flag, wanted).items():
            open_to_data = name == "use_references" and value is None
            if not open_to_data and _plain(value) != _plain(getattr(saved, name)):
                raise _conflict(f"{flag}.{name}", value, getattr(saved, name), where)
    for name in SCHEMA:
        value, kept = getattr(config.data, name), getattr(network.recipe.schema, name)
        if value not in (None, kept):
            raise _conflict(f"data.{name}", value, kept, where)


def _plain(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def _conflict(flag: str, given: object, saved: object, where: str) -> InputError:
    return InputError(
        f"{flag} is {given}, but {where} has {saved}, and that cannot change. Leave the setting "
        "out, or start a new run, with --model.init_from if it should build on this one."
    )


def _with_settings(config: Config, saved: Mapping[str, Any], where: str) -> Config:
    for flag, value in saved.items():
        section, _, name = flag.rpartition(".")
        if name not in (*_OPTIMISER, *_RUN):
            continue
        current = getattr(config.model if section else config, name)
        if flag in config.given and current != value:
            raise _conflict(flag, current, value, where)
        if section:
            config = replace(config, model=replace(config.model, **{name: value}))
        else:
            config = replace(config, **{name: value})
    return config


def without_format1_placeholders(config: Config) -> Config:
    """A `config.yaml` of format 1 wrote defaults where the run took other values.

    They are `use_references` without any texts, and the encoder of a run with `init_from`.
    """
    given = {flag for flag in config.given if not flag.endswith(".use_references")}
    model, encoder = config.model, config.model.encoder
    if model.init_from and encoder is not None:
        defaults = type(encoder)().settings()
        unmoved = {name for name, value in encoder.settings().items() if value == defaults[name]}
        given -= {f"model.encoder.{name}" for name in unmoved}
        if unmoved == defaults.keys():
            model = replace(model, encoder=None)
    return replace(config, model=model, given=frozenset(given))


def _format1_split(survey: Survey, seed: int, inherited: Record) -> Split:
    """Its validation data stays as it was, or the scores so far could not be compared."""
    train, val, test = format1.split_by_id(survey.required("train"), survey.data, seed)
    val = val or survey.read("val")
    record = run_record(inherited, train, val, test, np.empty(0, np.uint64))
    chosen = {"train": train, "val": val, "test": test or distinct(survey.read("test"), "test")}
    return Split({side: own for side, own in chosen.items() if own}, record, whole_val=True)


def _check_same_data(
    checkpoint: Checkpoint, then: Mapping[str, str], now: Mapping[str, str]
) -> None:
    """The digests are by source, and under "" of everything together."""
    if then[""] == now[""]:
        return
    changed = [name for name in now if name and then.get(name, now[name]) != now[name]]
    if changed:
        reason = f"{', '.join(changed)} has changed, or is read with other settings"
    elif {x for name, x in then.items() if name} != {x for name, x in now.items() if name}:
        reason = f"it had {', '.join(filter(None, then))}"
    else:
        reason = "its dialogues were held out, sampled or weighted differently"
    raise InputError(
        f"{checkpoint.path} was trained on other data, so it cannot be resumed: {reason}. To train "
        "its model on this data, use --model.init_from."
    )
