"""Time each feature beside its peer, on a small and a large input.

A size counts what one round handles. The networks are untrained, which changes no timing but that
of beam search: its texts are always of the most tokens.
"""

import argparse
from functools import partial
from itertools import cycle, islice

import numpy as np
import torch
from pretraining_step import processor
from race import Job, Race, run
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

import maskestra
from maskestra import terminal
from maskestra.data.ragged import Ragged
from maskestra.encoders import BiLSTM, Encoder, RoleAware
from maskestra.heads import LinkHead, SummaryHead, TagHead
from maskestra.layers.crf import CRF
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Linear
from maskestra.layers.rnn import RNN
from maskestra.model.hardware import has_bf16
from maskestra.model.predictor import Predictor
from maskestra.training.assembly import assemble
from maskestra.training.datamodule import DialogueData
from maskestra.training.module import adamw
from maskestra.weak import Pair
from maskestra.weak.pairs import units_of
from maskestra.weak.rules import ENDS, Vote
from maskestra.weak.sets import gather
from maskestra.weak.votes import cast

BF16 = has_bf16("cpu")


def built(source, encoder, head):
    torch.manual_seed(0)
    data = DialogueData(source)
    network = assemble(encoder, {"it": head}, data, None)
    data.serve(network.recipe)
    return network, data.mixes["train"]


def dialogues_of(source, utterances):
    found, total = [], 0
    for dialogue in cycle(list(maskestra.read(source))):
        if total >= utterances:
            return found
        found.append(dialogue)
        total += len(dialogue.utterances)


def the_usual_way(form):
    """Put torch's own layers in place of ours, in this process."""

    def forward(self, inputs, sequences, rows=None):
        rows = torch.arange(len(inputs)) if rows is None else rows
        if form == "packed":
            return self.packed(inputs, sequences, rows)
        return sequences.unpad(
            self.cell(sequences.pad(inputs[rows]).transpose(0, 1))[0].transpose(0, 1)
        )

    RNN.forward, Dropout.forward, Linear.forward = forward, nn.Dropout.forward, nn.Linear.forward


def training(name, form, tokens) -> Job:
    if form != "ours":
        the_usual_way(form)
    head = SummaryHead() if name == "DAHS2S" else TagHead(field="act")
    network, mix = built("dialsum:train", Encoder.registry[name](), head)
    orders, optimizer = mix.orders(tokens, (0,), True, 0, 1), adamw(network, 1e-3, 0.01, {})
    with torch.no_grad():
        first = network.eval()(mix.batch(orders[0], ["it"]))["it"].total.item()
    steps = cycle(orders)

    def job(number, count=3):
        for order in islice(steps, count):
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=BF16 and form == "ours"):
                loss = network.train()(mix.batch(order, ["it"]))["it"]
            (loss.total / loss.count).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
        return first

    job(0, 40 * (BF16 and form == "ours"))  # bf16 compiles a kernel for each shape that it meets
    return job


def tagging(form, precision, utterances) -> Job:
    if form != "ours":
        the_usual_way(form)
    network, _ = built("mrda:val", RoleAware(), TagHead(field="act"))
    model, dialogues = Predictor(network, "cpu", precision), dialogues_of("mrda:train", utterances)

    def job(number):
        given = dialogues if number < 3 else dialogues[:2]
        return [
            u.predicted["act"]["probability"] for d in model.predict(given) for u in d.utterances
        ]

    return job


def summarising(together, count) -> Job:
    model = Predictor(built("dialsum:val", RoleAware(), SummaryHead(most_tokens=24))[0], "cpu")
    dialogues = list(islice(maskestra.read("dialsum:train"), count))
    groups = [dialogues] if together else [[dialogue] for dialogue in dialogues]
    return lambda _: [d.predicted["summary"] for group in groups for d in model.predict(group)]


def chains(ours, count) -> Job:
    """The loss with its gradient, and the best paths, for 41 labels and up to 64 steps."""
    torch.manual_seed(0)
    sequences, transitions = Ragged(torch.randint(8, 65, [count]).numpy()), torch.randn(41, 41)
    emissions = torch.randn(sequences.offsets[-1], 41, requires_grad=True)
    labels = torch.randint(41, [len(emissions)])
    if ours:
        crf = CRF(41)
    else:
        import torchcrf

        crf = torchcrf.CRF(41, batch_first=True)
        crf.start_transitions.data.zero_(), crf.end_transitions.data.zero_()
        emissions, labels = (
            sequences.pad(emissions).detach().requires_grad_(),
            sequences.pad(labels, 0),
        )
    crf.transitions.data = transitions

    def once():
        if ours:
            loss, path = (
                crf.loss(emissions, labels, sequences),
                crf.decode(emissions, sequences).tolist(),
            )
        else:
            loss = -crf(emissions, labels, sequences.mask)
            with torch.no_grad():
                path = [label for one in crf.decode(emissions, sequences.mask) for label in one]
        loss.backward()
        return [loss.item(), *path]

    return lambda _: [once() for _ in range(5)][-1]


def voting(ours, units) -> Job:
    """Both sides work each unit's traits out once, and read the same functions."""
    historic = ("answers_too", "acknowledges_replies", "takes_up_reply", "answers_someone_else")
    rules = [rule for rule in gather(["chat"]) if rule.name not in historic and not rule.nearest]
    dialogues = dialogues_of("molweni:train", units)
    if ours:

        def job(_):
            votes = cast(rules, dialogues, 10, "act")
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

    def job(_):
        pairs = [
            Pair(source, target, fields)
            for own, fields in (units_of(dialogue, "act") for dialogue in dialogues)
            for target in own
            for source in reversed(own[max(target.index - 10, 0) : target.index])
        ]
        return (
            LFApplier([*map(function_of, rules)]).apply(pairs, progress_bar=False).astype(np.int8)
        )

    return job


def linking(ours, tokens) -> Job:
    """The paper's network and its summed loss, without a gradient and in fp32."""
    head = LinkHead(features=False, layers=0, relations=False)
    network, mix = built("molweni:val", BiLSTM(), head)
    batch, encoder = (
        mix.batch(mix.orders(tokens, (0,), True, 0, 1)[0], ["it"]),
        network.eval().encoder,
    )
    inputs, targets = batch.inputs, batch.targets["it"]
    cells = [(j, d) for j, (place, _) in enumerate(targets.gold) for d in range(min(place, 10))]
    child, gap = torch.tensor(cells).T
    words = inputs.utterances.pad(inputs.tokens, 0)

    def encoded(rows):
        lengths = torch.from_numpy(inputs.utterances.lengths)[rows]
        packed = nn.utils.rnn.pack_padded_sequence(encoder.words(words[rows]), lengths, True, False)
        return encoder.lstm.cell(packed)[1][0].transpose(0, 1).flatten(1)

    @torch.inference_mode()
    def job(_):
        if ours:
            return network(batch)["it"].total.item()
        weight, bias = torch.cat(head.ends.weight.chunk(2), 1), sum(head.ends.bias.chunk(2))
        pairs = torch.cat([encoded(child - gap - 1), encoded(child)], 1)
        logits = head.attached(nn.functional.linear(pairs, weight, bias).relu())[:, 0]
        return binary_cross_entropy_with_logits(
            logits, targets.value[child, gap], reduction="sum"
        ).item()

    return job


def close(tolerance):
    return partial(np.allclose, rtol=tolerance, atol=tolerance)


def mostly_equal(ours, theirs):
    """Rounding can turn a near tie in an untrained decoder."""
    return np.mean(np.array(ours) == np.array(theirs)) > 0.9


USUAL = ("packed", "padded")  # the first computes what ours does
RACES = {
    **{
        name: Race(
            f"Three training steps of {name}, by tokens a step",
            "torch's layers in fp32, packed or padded",
            [1024, 4096],
            partial(training, name, "ours"),
            [partial(training, name, form) for form in USUAL],
            close(1e-4),
        )
        for name in ("HBLSTMCRF", "CRFASN", "DAHS2S", "BiLSTM")
    },
    **{
        f"tag-{precision}": Race(
            f"Tagging with RoleAware in {precision}, by utterances",
            "the same",
            [1000, 33_000],
            partial(tagging, "ours", precision),
            [partial(tagging, form, "fp32") for form in USUAL],
            close(0.02),
        )
        for precision in ("fp32", "auto")
    },
    "beams": Race(
        "Beam search, by dialogues",
        "one at a time",
        [16, 128],
        partial(summarising, True),
        [partial(summarising, False)],
        mostly_equal,
    ),
    "crf": Race(
        "CRF loss and decoding, by chains",
        "pytorch-crf",
        [8, 64],
        partial(chains, True),
        [partial(chains, False)],
        close(1e-4),
    ),
    "rules": Race(
        "Applying rules, by units",
        "Snorkel's applier",
        [1000, 100_000],
        partial(voting, True),
        [partial(voting, False)],
        warm_rounds=0,
    ),
    "links": Race(
        "Link scoring, by tokens",
        "each pair encoded apart",
        [1024, 8192],
        partial(linking, True),
        [partial(linking, False)],
        close(1e-4),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", default=list(RACES), help=", ".join(RACES))
    races = [RACES[name] for name in parser.parse_args().races]
    rows = [[r.work, f"{size:,}", r.beside, *run(r, size)] for r in races for size in r.sizes]
    print(f"{processor()}, {torch.get_num_threads()} threads, bf16 {'on' if BF16 else 'off'}")
    columns = ["work", "size", "beside", "our seconds", "times faster", "MiB: ours, peer"]
    terminal.print_whole(terminal.console(stderr=False), terminal.table(columns, rows))


if __name__ == "__main__":
    main()
