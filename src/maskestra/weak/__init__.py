"""Links without annotation: rules vote, a label model weighs the votes, and a decoder picks."""

from maskestra.weak.pairs import Pair, Unit, trait
from maskestra.weak.rules import ABSTAIN, ATTACHED, NOT_ATTACHED, Rule, Vote, rule

__all__ = ["ABSTAIN", "ATTACHED", "NOT_ATTACHED", "Pair", "Rule", "Unit", "Vote", "rule", "trait"]
