"""SetFit on one draw: `python setfit_peer.py CHECKPOINT TRAIN.jsonl TEST.jsonl OUT.jsonl`.

It runs in an environment that has SetFit, and does not import Maskestra. The settings are those
of SetFit's paper: 20 pairs of each kind for every example, one epoch and batches of 16. Beyond
150 examples the pairs are capped, which halves its time at 300. Like Maskestra, it trains in bf16
where the processor has that.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

began = perf_counter()  # a user also waits for the imports

import torch  # noqa: E402
from datasets import Dataset  # noqa: E402
from setfit import SetFitModel, Trainer, TrainingArguments  # noqa: E402
from sklearn.preprocessing import MultiLabelBinarizer  # noqa: E402

MOST_PAIRS = 6000


def read(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def main(checkpoint, train, test, out):
    examples = [u for dialogue in read(train) for u in dialogue["utterances"] if "label" in u]
    labels = [example["label"] for example in examples]
    binarizer = MultiLabelBinarizer() if isinstance(labels[0], list) else None
    if binarizer:
        labels = binarizer.fit_transform(labels).tolist()
    strategy = "one-vs-rest" if binarizer else None
    model = SetFitModel.from_pretrained(checkpoint, multi_target_strategy=strategy)
    dataset = Dataset.from_dict({"text": [u["text"] for u in examples], "label": labels})
    capabilities = torch.cpu.get_capabilities()
    has_bf16 = bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    precision = torch.autocast("cpu", torch.bfloat16, enabled=has_bf16, cache_enabled=False)
    with TemporaryDirectory() as scratch, precision:
        arguments = TrainingArguments(
            output_dir=scratch,
            batch_size=16,
            num_iterations=min(20, MOST_PAIRS // (2 * len(examples))),
            save_strategy="no",
            report_to=[],
        )
        Trainer(model=model, args=arguments, train_dataset=dataset).train()
    print(json.dumps({"seconds": perf_counter() - began}))

    dialogues = read(test)
    utterances = [u for dialogue in dialogues for u in dialogue["utterances"]]
    predicted = model.predict([u["text"] for u in utterances], as_numpy=True)
    values = map(list, binarizer.inverse_transform(predicted)) if binarizer else predicted.tolist()
    for utterance, value in zip(utterances, values, strict=True):
        utterance["predicted"] = {"label": {"value": value}}
    Path(out).write_text("".join(json.dumps(dialogue) + "\n" for dialogue in dialogues), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
