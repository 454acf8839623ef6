"""The shipped configs."""

from pathlib import Path

from maskestra.errors import InputError, listed


def shipped() -> dict[str, Path]:
    folder = Path(__file__).parent
    files = sorted(folder.rglob("*.yaml"), key=lambda file: (len(file.parts), file))
    return {file.relative_to(folder).with_suffix("").as_posix(): file for file in files}


def find(name: str, folder: str = "") -> Path:
    """The user's file of that name, else the shipped config, whose `folder` need not be named."""
    if Path(name).is_file():
        return Path(name)
    own = {k.removeprefix(folder): path for k, path in shipped().items() if k.startswith(folder)}
    if (name := name.removeprefix(folder)) not in own:
        raise InputError(f"{name} is neither a file nor a shipped config ({listed(own)}).")
    return own[name]
