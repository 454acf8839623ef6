"""Heads: what a model learns, and what it predicts."""

from maskestra.heads.base import Head, Loss
from maskestra.heads.link import LinkHead
from maskestra.heads.next import NextHead
from maskestra.heads.reference import ReferenceHead
from maskestra.heads.role import RoleHead
from maskestra.heads.sentence import SentenceHead
from maskestra.heads.summary import SummaryHead
from maskestra.heads.tag import TagHead
from maskestra.heads.word import WordHead

__all__ = [
    "Head",
    "LinkHead",
    "Loss",
    "NextHead",
    "ReferenceHead",
    "RoleHead",
    "SentenceHead",
    "SummaryHead",
    "TagHead",
    "WordHead",
]
