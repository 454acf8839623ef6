import ast
import subprocess
import sys
from pathlib import Path

import pytest

import maskestra

ORDER = [
    "errors",
    "limits",
    "plain",
    "files",
    "plugins",
    "scripts",
    "terminal",
    "dialogue",
    "configs",
    "formats",
    "page",
    "output",
    "corpora",
    "scoring",
]
ORDER += ["identity", "agreement", "weak", "kernels", "data", "layers", "encoders", "heads"]
ORDER += ["model", "training", "studies", "cli"]
PACKAGE = Path(__file__).parents[1] / "src" / "maskestra"


def imported_parts(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("maskestra."))


def test_every_part_has_a_place_in_the_order():
    parts = {path.stem for path in PACKAGE.iterdir() if not path.name.startswith(("_", "py."))}
    assert parts == set(ORDER)


@pytest.mark.parametrize("part", ORDER)
def test_imports_point_up(part):
    files = list((PACKAGE / part).rglob("*.py")) or [PACKAGE / f"{part}.py"]
    allowed = {*ORDER[: ORDER.index(part) + 1], *(maskestra.__all__ if part == "cli" else [])}
    for file in files:
        assert set(imported_parts(file)) <= allowed, file


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        (
            "cli.attach cli.convert cli.score cli.show cli.corpus cli.config cli.predict cli.study",
            "torch numpy",
        ),
        ("weak.attacher weak.sets.chat weak.sets.catan", "torch snorkel scipy"),
        ("cli.agree", "torch pytorch_lightning pandas"),
        ("model.predictor", "pytorch_lightning torchmetrics sacrebleu rouge_score transformers"),
    ],
)
def test_slow_libraries_load_only_where_they_are_needed(modules, unwanted):
    imports = ", ".join(f"maskestra.{module}" for module in modules.split())
    code = f"import sys, {imports}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not set(unwanted.split()) & set(loaded.stdout.split())
