"""Encoders: from a batch to the states that heads read."""

from maskestra.encoders.base import Encoded, Encoder
from maskestra.encoders.role_aware import RoleAware

DEFAULT = RoleAware

__all__ = ["DEFAULT", "Encoded", "Encoder", "RoleAware"]
