"""Synthetic court hearings about loans, for the demo. They back no claim about quality.

python -m maskestra.corpora.hearings FOLDER
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from maskestra.dialogue import Dialogue, Link, Utterance
from maskestra.formats.references import Reference, write_references
from maskestra.output import write


@dataclass(frozen=True)
class Dispute:
    """One subject of a hearing. Each line lists its wordings, with `|` between them."""

    article: int
    law: str
    question: str
    plaintiff: str
    defendant: str
    witness: str


DISPUTES = {
    "principal": Dispute(
        12,
        "A borrower shall repay the sum that was handed over, on the day agreed.",
        "How much was lent?|What sum changed hands in {month}?|Was the whole amount handed over?"
        "|How much of the debt is still open?",
        "I lent {sum} in {month}.|I sent {sum} by bank transfer.|The note says {sum}.",
        "I only received {sum}.|I paid back {sum} in {month}.|The sum on the note is too high.",
        "I watched them count {sum} in cash.|I was at the bank when the money was sent.",
    ),
    "interest": Dispute(
        17,
        "Interest is owed only if it was agreed, and never above the lawful yearly rate.",
        "What interest was agreed?|Was a rate written down?|How was the monthly charge worked out?",
        "We agreed on {rate} percent a year.|The rate is on page two.|It ran from {month}.",
        "No interest was ever mentioned.|{rate} percent is unlawful.|It was a free loan.",
        "I heard them speak of {rate} percent.|They argued about the rate in {month}.",
    ),
    "guarantee": Dispute(
        23,
        "A guarantor who signed the note answers for the debt if the borrower does not.",
        "Who guaranteed the loan?|Did {name} sign as guarantor?|Was any security given?",
        "{name} signed as guarantor.|{name} promised to cover the debt.|A car was pledged.",
        "{name} signed only as a bystander.|The guarantee ended in {month}.|Nothing was pledged.",
        "I saw {name} sign the guarantee.|{name} told me about standing surety.",
    ),
    "marital-debt": Dispute(
        31,
        "Spouses share a debt that one of them took on for the needs of the household.",
        "Were you married at the time?|Did the money go to the household?|Did the spouse know?",
        "The couple spent it on their flat.|The spouse thanked me.|They were married then.",
        "We had separated by {month}.|My spouse knew nothing of it.|The family saw none of it.",
        "They still lived together in {month}.|The couple bought a kitchen with it.",
    ),
    "limitation": Dispute(
        44,
        "A claim lapses three years after it fell due, unless payment was demanded meanwhile.",
        "When was payment first demanded?|Why was the claim filed so late?|When did it fall due?",
        "I sent a reminder every {month}.|I filed within three years.|I last wrote in {month}.",
        "The claim is out of time.|I heard nothing for {rate} years.|No reminder ever reached me.",
        "I delivered a reminder in {month}.|Years went by before anyone asked.",
    ),
    "penalty": Dispute(
        58,
        "A court may lower a penalty for late payment that far exceeds the loss.",
        "Is there a penalty clause?|What loss did the delay cause?|What late fee is claimed?",
        "The penalty is {sum}.|The delay cost me my shop.|A late fee is due for each week.",
        "The penalty far exceeds the loss.|That clause was added later.|The fee is too high.",
        "The penalty clause was read aloud.|The shop closed because of the delay.",
    ),
}
# These say nothing of the dispute, so only their context tells their label.
FOLLOW_UPS = "Is that correct?|Do you dispute that?|Is there proof of that?"
REPLIES = "Yes, your honour.|No, your honour.|I do not recall.|It is in the file."
CITATIONS = (
    "The court will apply {article}.|This falls under {article}.|I refer both sides to {article}."
)
OPENINGS = "The hearing is open.|We are on the record.|Please be seated."
ASIDES = "Please speak up.|Can everyone hear me?|Do you need a break?"
CLOSINGS = "The court will rule in {month}.|The hearing is closed.|We are adjourned."
FILLERS = {
    "month": "January|March|April|June|August|October|December",
    "sum": "2,000|5,000|12,000|30,000|80,000",
    "rate": "4|6|9|24|36",
    "name": "Ito|Novak|Okafor|Silva|Haddad|Berg|Quinn|Rao",
}
ROLES = ["judge", "plaintiff", "defendant", "witness"]


def articles() -> list[Reference]:
    """Return the laws that the hearings cite, as reference texts."""
    return [
        Reference(f"article-{d.article}", d.law, (f"Article {d.article}",))
        for d in DISPUTES.values()
    ]


def hearing(id: str, labelled: bool) -> Dialogue:
    """Make up a hearing. The same id always gives the same one."""
    rng = Random(id)
    speakers = dict(zip(ROLES, rng.sample(FILLERS["name"].split("|"), len(ROLES)), strict=True))
    utterances = []

    def say(role: str, wordings: str, fact: str = "none", article: int = 0) -> None:
        fillers = {slot: rng.choice(choices.split("|")) for slot, choices in FILLERS.items()}
        text = rng.choice(wordings.split("|")).format(article=f"Article {article}", **fillers)
        utterances.append(Utterance(speaker=speakers[role], role=role, text=text))
        if labelled:
            utterances[-1]["label"] = fact

    facts = rng.sample(list(DISPUTES), rng.randint(1, 3))
    say("judge", OPENINGS)
    for fact in facts:
        dispute = DISPUTES[fact]
        say("judge", dispute.question, fact)
        answering = rng.sample(["plaintiff", "defendant"], 2)
        if rng.random() < 0.5:
            answering.append("witness")
        for role in answering:
            say(role, getattr(dispute, role), fact)
        if rng.random() < 0.7:
            say("judge", FOLLOW_UPS, fact)
            say(rng.choice(ROLES[1:]), REPLIES, fact)
        if rng.random() < 0.6:
            say("judge", CITATIONS, fact, dispute.article)
        if rng.random() < 0.3:
            say("judge", ASIDES)
            say(rng.choice(ROLES[1:]), "Yes, your honour.|No, your honour.")
    say("judge", CLOSINGS)
    cited = sorted(f"article-{DISPUTES[fact].article}" for fact in facts)
    dialogue = Dialogue(id=id, utterances=utterances, references=cited)
    if labelled:
        dialogue.update(topic=facts[0], summary=f"A dispute over {' and '.join(facts)}.")
        dialogue["links"] = list(_links(utterances))
    return dialogue


def _links(utterances: list[Utterance]) -> Iterator[Link]:
    """The others answer the judge, who goes on from the last thing said."""
    asked = 0
    for target, utterance in enumerate(utterances[1:], 1):
        if utterance.role == "judge":
            asked = target
            yield Link(source=target - 1, target=target, relation="continuation")
        else:
            yield Link(source=asked, target=target, relation="question-answer")


def write_demo(folder: Path) -> None:
    """Write many hearings without labels, a few with, and new ones to predict and score."""
    write((hearing(f"raw-{n}", False) for n in range(1500)), folder / "unlabelled.jsonl")
    labelled = (hearing(f"labelled-{n}", True) for n in range(60))
    write(({"id": d.id, "utterances": d.utterances} for d in labelled), folder / "labelled.csv")
    new = [hearing(f"new-{n}", True) for n in range(50)]
    write(({"id": d.id, "utterances": d.utterances} for d in new), folder / "new.csv")
    write_references(articles(), folder / "articles.jsonl")


if __name__ == "__main__":
    write_demo(Path(sys.argv[1]))
