"""What the networks do, our way and the usual one."""

from itertools import islice

import torch
from huggingface import samples_of
from measures import dialogues_of
from prepared import network_and_batches
from race import ROUNDS, WARM_UP, Job
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits
from usual import use_torch_layers

import maskestra
from maskestra.data.ragged import Ragged
from maskestra.encoders import BiLSTM, Encoder, RoleAware, Transformer
from maskestra.heads import LinkHead, SummaryHead, TagHead
from maskestra.kernels.hardware import has_bf16
from maskestra.layers.crf import CRF
from maskestra.model.predictor import Predictor
from maskestra.training.module import adamw


def built(source, encoder, head):
    torch.manual_seed(0)
    return network_and_batches(source, encoder, {"it": head})


def training(name, form, tokens) -> Job:
    """Two steps. Ours are in the precision that `fit` would choose."""
    if form != "ours":
        use_torch_layers(form)
    source, head = ("dialsum", SummaryHead()) if name == "DAHS2S" else ("ami", TagHead(field="act"))
    network, mix = built(f"{source}:train", Encoder.registry[name](), head)
    orders, optimizer = mix.orders(tokens, (0,), True, 0, 1), adamw(network, 1e-3, 0.01, {})
    with torch.no_grad():
        first = network.eval()(mix.batch(orders[0], ["it"]))["it"].total.item()
    bf16 = form == "ours" and has_bf16("cpu")

    def job(number):
        warm_up = 30 if form == "ours" else 1  # we compile a kernel for each shape that we meet
        for order in orders[-warm_up:] if number == WARM_UP else orders[2 * number :][:2]:
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
                loss = network.train()(mix.batch(order, ["it"]))["it"]
            (loss.total / loss.count).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
        return first

    return job


def shares(source, utterances):
    """Other dialogues for each round, and a few to warm up on."""
    said = (u for d in dialogues_of(source, utterances + 300) for u in d.utterances)
    sizes = [utterances // ROUNDS] * ROUNDS + [300]
    parts = (list(islice(said, size)) for size in sizes)
    return [[{"utterances": own[n : n + 500]} for n in range(0, len(own), 500)] for own in parts]


def probabilities(model, dialogues):
    return [
        u.predicted["act"]["probability"] for d in model.predict(dialogues) for u in d.utterances
    ]


def tagging(form, precision, utterances) -> Job:
    if form != "ours":
        use_torch_layers(form)
    network, _ = built("ami:train", RoleAware(), TagHead(field="act"))
    model, given = Predictor(network, "cpu", precision), shares("ami:train", utterances)
    return lambda number: probabilities(model, given[number])


def transformer_tagging(ours, utterances) -> Job:
    """Both in fp32. The two read context in different ways, so only their counts can agree."""
    given = shares("ami:train", utterances)
    if ours:
        model = Predictor(built("ami:val", Transformer(), TagHead(field="act"))[0], "cpu")
        return lambda number: len(probabilities(model, given[number]))

    from transformers import logging, pipeline

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    classify = pipeline("text-classification", Transformer.checkpoint, device="cpu")

    def job(number):
        samples = sorted(samples_of(given[number]), key=lambda s: sum(map(len, s.values())))
        return len(classify(samples, batch_size=64, truncation=True))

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
        targets, known = torch.eye(41)[labels], labels >= 0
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
                crf.loss(emissions, targets, known, sequences),
                crf.decode(emissions, sequences).tolist(),
            )
        else:
            loss = -crf(emissions, labels, sequences.mask)
            with torch.no_grad():
                path = [label for one in crf.decode(emissions, sequences.mask) for label in one]
        loss.backward()
        return [loss.item(), *path]

    return lambda _: [once() for _ in range(5)][-1]


def linking(ours, tokens) -> Job:
    """The paper's network and its summed loss, without a gradient and in fp32."""
    paper = LinkHead(features=False, layers=0, relations=False)
    network, mix = built("molweni:val", BiLSTM(), paper)
    encoder, head = network.eval().encoder, network.heads["it"]
    batch = mix.batch(mix.orders(tokens, (0,), True, 0, 1)[0], ["it"])
    inputs, targets = batch.inputs, batch.targets["it"]
    cells = [(j, d) for j, place in enumerate(targets.gold) for d in range(min(place, 10))]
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
            logits, torch.from_numpy(targets.choices.probabilities)[child, gap], reduction="sum"
        ).item()

    return job
