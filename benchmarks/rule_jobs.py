"""Applying rules, by ourselves and through Snorkel."""

import numpy as np
from measures import dialogues_of
from race import WARM_UP, Job

from maskestra.weak import Pair
from maskestra.weak.pairs import units_of
from maskestra.weak.rules import ENDS, Vote
from maskestra.weak.sets import gather
from maskestra.weak.votes import cast


def voting(ours, units) -> Job:
    """Both sides work each unit's traits out once, and read the same functions."""
    historic = ("answers_too", "acknowledges_replies", "takes_up_reply", "answers_someone_else")
    rules = [rule for rule in gather(["chat"]) if rule.name not in historic and not rule.nearest]
    dialogues = dialogues_of("molweni:train", units)
    if ours:

        def job(number):
            votes = cast(rules, dialogues[: 2 if number == WARM_UP else None], 10, "act")
            return np.array([-1, 1, 0], np.int8)[votes.patterns[votes.cells[votes.valid]]]

        return job

    from snorkel.labeling import LabelingFunction, LFApplier

    numbers = {Vote.ATTACHED: 1, Vote.NOT_ATTACHED: 0, Vote.ABSTAIN: -1}

    def function_of(rule):
        ends, source, target, vote = ENDS.get(rule.ends), rule.source, rule.target, rule.function

        def function(pair):
            if ends and (pair.source.event, pair.target.event) != ends:
                return -1
            if (target and not target(pair.target)) or (source and not source(pair.source)):
                return -1
            return numbers[vote(pair)]

        return LabelingFunction(rule.name, function)

    def job(number):
        given = dialogues[: 2 if number == WARM_UP else None]
        pairs = [
            Pair(source, target, fields)
            for own, fields in (units_of(dialogue, "act") for dialogue in given)
            for target in own
            for source in reversed(own[max(target.index - 10, 0) : target.index])
        ]
        return (
            LFApplier([*map(function_of, rules)]).apply(pairs, progress_bar=False).astype(np.int8)
        )

    return job
