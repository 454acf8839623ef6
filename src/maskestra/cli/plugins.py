"""`--plugin FILE`: a user's own heads and encoders."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from maskestra.errors import InputError


def load(name: str) -> None:
    """Import the file under its own name, by which a run's `config.yaml` refers to it."""
    path = Path(name).resolve()
    spec = spec_from_file_location(path.stem, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"--plugin: {name} is not a Python file.")
    if loaded := sys.modules.get(path.stem):
        if getattr(loaded, "__file__", None) == str(path):
            return
        raise InputError(f"--plugin: a module called {path.stem} exists already. Rename {name}.")
    sys.path.append(str(path.parent))  # for its own imports
    sys.modules[path.stem] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
