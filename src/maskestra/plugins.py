"""A user's own Python files: heads and encoders with `--plugin`, rules with `--rules`."""

import sys
import sysconfig
import traceback
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from maskestra.errors import InputError


def load(name: str, option: str, module_name: str | None = None) -> ModuleType:
    """Import the file, by default under its own name, which a run's `config.yaml` refers to."""
    path = Path(name).expanduser().resolve()
    spec = spec_from_file_location(module_name or path.stem, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{option}: {name} is not a Python file.")
    loaded = sys.modules.get(path.stem)
    if module_name is None and loaded is not None:
        if getattr(loaded, "__file__", None) == str(path):
            return loaded
        raise InputError(f"{option}: a module called {path.stem} exists already. Rename {name}.")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for its own imports
    module = module_from_spec(spec)
    sys.modules[spec.name] = module
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        del sys.modules[spec.name]
        raise InputError(f"{option}: {name} cannot be loaded: {blame(error)}") from error
    return module


def blame(error: Exception) -> str:
    """What went wrong in a user's code, and the last line of theirs that ran."""
    libraries = sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")
    not_theirs = (str(Path(__file__).parent), *libraries, "<")  # as in <frozen importlib>
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(not_theirs)]
    where = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return f"{kind}{str(error).rstrip('.')}{where}."
