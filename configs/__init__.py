"""The shipped configs."""

from pathlib import Path

from maskestra.errors import InputError, listed


def shipped() -> dict[str, Path]:
    """Each shipped config's file by its name, with those outside any subfolder first."""
    folder = Path(__file__).parent
    files = sorted(folder.rglob("*.yaml"), key=lambda file: (len(file.parts), file))
    return {file.relative_to(folder).with_suffix("").as_posix(): file for file in files}


def find(name: str, folder: str = "") -> Path:
    """The user's file of that name, else the shipped config, whose `folder` need not be named."""
    if Path(name).is_file():
        return Path(name)
    in_folder = {
        full_name.removeprefix(folder): file
        for full_name, file in shipped().items()
        if full_name.startswith(folder)
    }
    name = name.removeprefix(folder)
    if name not in in_folder:
        raise InputError(f"{name} is neither a file nor a shipped config ({listed(in_folder)}).")
    return in_folder[name]
