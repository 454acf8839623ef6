"""Encoders: from a batch to the states that heads read."""

from maskestra.encoders.base import Encoded, Encoder
from maskestra.encoders.bilstm import BiLSTM
from maskestra.encoders.crf_asn import CRFASN
from maskestra.encoders.dahs2s import DAHS2S
from maskestra.encoders.frozen import Frozen
from maskestra.encoders.hblstm_crf import HBLSTMCRF
from maskestra.encoders.role_aware import RoleAware
from maskestra.encoders.transformer import Transformer

DEFAULT = HBLSTMCRF

__all__ = [
    "CRFASN",
    "DAHS2S",
    "DEFAULT",
    "HBLSTMCRF",
    "BiLSTM",
    "Encoded",
    "Encoder",
    "Frozen",
    "RoleAware",
    "Transformer",
]
