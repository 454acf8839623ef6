"""The shipped sets of rules, and how they and a user's are found."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path

from maskestra import plugins
from maskestra.errors import InputError, listed
from maskestra.files import digest
from maskestra.weak.rules import Rule

SETS = ("chat", "catan")
Source = str | PathLike[str] | Rule


def gather(sources: Iterable[Source]) -> list[Rule]:
    """The rules of shipped sets and Python files, each once and under a name of its own."""
    found = dict.fromkeys(rule for source in dict.fromkeys(sources) for rule in _rules_in(source))
    seen: Counter[str] = Counter()
    rules = []
    for rule in found:
        seen[rule.name] += 1
        number = seen[rule.name]
        rules.append(rule if number == 1 else replace(rule, name=f"{rule.name}#{number}"))
    if not rules:
        raise InputError("--rules: name at least one set, file or rule.")
    return rules


def _rules_in(source: Source) -> Iterator[Rule]:
    if isinstance(source, Rule):
        yield source
        return
    if not isinstance(source, str | PathLike):
        raise InputError(f"{source!r:.60} is not a rule. Decorate the function with @rule.")
    if source in SETS:
        module = import_module(f"{__name__}.{source}")
    elif Path(source).suffix == ".py":
        module = plugins.load(str(source), "--rules", f"rules_{digest(str(source))}")
    else:
        raise InputError(f"--rules: {source} is neither a .py file nor one of {listed(SETS)}.")
    values = (v if isinstance(v, list | tuple) else [v] for v in vars(module).values())
    if not (rules := [item for value in values for item in value if isinstance(item, Rule)]):
        raise InputError(f"--rules: {source} holds no function that is decorated with @rule.")
    yield from rules
