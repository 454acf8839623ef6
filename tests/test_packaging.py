"""pyproject.toml lists the packages by hand, and one that it forgets is missing from the wheel."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_package_is_listed():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    found = {
        path.parent.relative_to(ROOT / "src").parts for path in ROOT.glob("src/**/__init__.py")
    }
    for top in ("configs", "encoders", "heads"):
        for path in ROOT.glob(f"{top}/**/__init__.py"):
            found.add(("maskestra", *path.parent.relative_to(ROOT).parts))
    assert {".".join(parts) for parts in found} == set(setuptools["packages"])
