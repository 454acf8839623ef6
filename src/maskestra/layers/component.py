"""What encoders and heads share: settings that are saved, and a registry by class name."""

from __future__ import annotations

import dataclasses
from typing import Any, ClassVar, Self, dataclass_transform

import msgspec
from torch import nn

from maskestra.errors import InputError, listed


@dataclass_transform(eq_default=False, kw_only_default=True)
class Component(nn.Module):
    """A module whose annotated attributes are its settings, as in a dataclass.

    Its layers are made later, in `build`, when the sizes that the data decides are known.
    Subclassing registers it, unless the subclass is declared with `abstract=True`.
    """

    registry: ClassVar[dict[str, type[Any]]]

    def __init_subclass__(cls, abstract: bool = False) -> None:
        dataclasses.dataclass(cls, eq=False, repr=False, kw_only=True)
        if Component in cls.__bases__:
            cls.registry = {}
        elif not abstract:
            cls.registry[cls.__name__] = cls

    def __post_init__(self) -> None:
        nn.Module.__init__(self)
        self.fitted: dict[str, Any] = {}  # plain values that it needs to be built again offline

    def settings(self) -> dict[str, Any]:
        """Its annotated attributes, by name."""
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields}

    def unbuilt(self) -> Self:
        """A new one with the same settings, and no layers yet."""
        return type(self)(**self.settings())

    def require(self, name: str, holds: bool, wanted: str) -> None:
        """Refuse a setting unless a condition holds."""
        if not holds:
            value = getattr(self, name)
            raise InputError(f"{type(self).__name__}: {name} must be {wanted}, not {value}.")

    def require_positive(self, *names: str) -> None:
        """Refuse any of these settings that is not above zero."""
        for name in names:
            self.require(name, getattr(self, name) > 0, "positive")

    def require_share(self, *names: str) -> None:
        """Refuse any of these settings that is not a share."""
        for name in names:
            self.require(name, 0 <= getattr(self, name) < 1, "at least 0 and under 1")

    def describe(self) -> dict[str, Any]:
        """Plain values from which `from_description` makes it again."""
        described = {"class": type(self).__name__, "settings": self.settings()}
        if self.fitted:
            described["learnt"] = self.fitted
        return msgspec.to_builtins(described)

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        """Make a component again, without its layers, from what `describe` gave.

        The class is looked up among those already loaded. Nothing is imported.
        """
        subclass = cls.registry.get(description["class"])
        if subclass is None:
            raise InputError(
                f"it needs the {cls.__name__.lower()} {description['class']}, which is not among "
                f"{listed(cls.registry)}. Name the file that defines it with --plugin"
            )
        component = subclass(**description["settings"])
        component.fitted = dict(description.get("learnt", {}))
        return component
