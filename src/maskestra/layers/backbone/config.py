"""Find a checkpoint and read its config, leaving out whatever would run code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maskestra.errors import InputError

# Keys of a config that make transformers fetch or import code. So may any private one.
_CODE_KEYS = ("auto_map", "custom_pipelines", "quantization_config", "transformers_weights")


@contextmanager
def opening(checkpoint: str) -> Iterator[Any]:
    """Give the transformers module, kept quiet, and turn any failure into one `InputError`."""
    import transformers  # slow to import, and only one encoder needs it

    logging = transformers.logging
    verbosity = logging.get_verbosity()
    had_progress_bar = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()  # it would list the pooler and the heads that we drop
    logging.disable_progress_bar()
    try:
        yield transformers
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each architecture and each file format has errors of its own
        reason = first_line(error)
        raise InputError(f"The checkpoint {checkpoint} cannot be opened: {reason}") from None
    finally:
        logging.set_verbosity(verbosity)
        if had_progress_bar:
            logging.enable_progress_bar()


def first_line(error: Exception) -> str:
    """The start of a library's error message, which may run on for many lines."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def locate(checkpoint: str) -> str:
    """What to give transformers: a folder's path with `~` expanded, or a name on the hub."""
    path = Path(checkpoint)
    if not (path.is_absolute() or checkpoint.startswith((".", "~"))):
        return checkpoint
    folder = path.expanduser()
    if not folder.is_dir():
        raise ValueError("there is no such folder.")
    return str(folder)


def read_settings(checkpoint: str) -> dict[str, Any]:
    """The checkpoint's config as plain values, which a saved model keeps."""
    with opening(checkpoint) as transformers:
        settings, _ = transformers.PretrainedConfig.get_config_dict(locate(checkpoint))
        if not settings:
            raise ValueError("it has no config.json.")
        if settings.get("model_type") not in transformers.CONFIG_MAPPING:
            raise ValueError("it is of no architecture that transformers itself holds.")
        return _without_code(settings)


def make_config(transformers: Any, settings: dict[str, Any]) -> Any:
    """transformers' config for these settings, which may come from a model that someone edited."""
    config = transformers.AutoConfig.for_model(**_without_code(settings))
    if getattr(config, "attention_type", None) == "block_sparse":
        # BigBird would rebuild its layers with full attention at the first short passage.
        config.attention_type = "original_full"
    return config


def _without_code(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {
        key: _without_code(value) for key, value in settings.items() if not _may_run_code(str(key))
    }


def _may_run_code(key: str) -> bool:
    return key.startswith("_") or key in _CODE_KEYS or "implementation" in key
