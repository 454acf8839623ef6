"""Short court cases with planted answers, which stand in for users' files and public corpora."""

from random import Random

TOPICS = ["loan", "rent", "wage"]
REPLIES = {
    "admission": "Yes, the {} is owed",
    "denial": "No, the {} was settled",
    "doubt": "Perhaps the {} was forgotten",
    "objection": "Objection to the {}",
}
USUAL_ACTS = ("admission", "denial", "doubt")
PLACES = "bank mill farm shop dock inn yard barn school bridge market garden".split()  # noqa: SIM905
REFERENCES = [{"id": f"law-{topic}", "text": f"A {topic} must be paid."} for topic in TOPICS]
# What the best answer that ignores the text would score, with the usual acts.
COMMONEST_ACT, COMMONEST_TOPIC, PREVIOUS_UTTERANCE = 5 / 18, 1 / 3, 1 / 5


def case(name, acts=USUAL_ACTS):
    """A question and five replies to it. A reply's first word gives its act.

    The topic that they all mention is the summary. Random places make each case a different one.
    """
    rng = Random(name)
    topic = rng.choice(TOPICS)

    def said(role, text, act, end):
        where = " ".join(rng.sample(PLACES, 2))
        text = f"{text.format(topic)} at the {where}{end}"
        return {"speaker": role.title(), "role": role, "text": text, "label": act, "act": act}

    utterances = [said("judge", "Was the {} paid", "question", "?")]
    for act in rng.choices(acts, k=5):
        utterances.append(said(rng.choice(["plaintiff", "defendant"]), REPLIES[act], act, "."))
    links = [{"source": 0, "target": n, "relation": "question-answer"} for n in range(1, 6)]
    answers = {"topic": topic, "summary": topic, "references": [f"law-{topic}"], "links": links}
    return {"id": name, "utterances": utterances, **answers}


def cases(name, count, acts=USUAL_ACTS):
    return [case(f"{name}-{number}", acts) for number in range(count)]
