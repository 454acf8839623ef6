"""The time that a `Transformer` tagger takes to reach the accuracy of Hugging Face's Trainer.

The Trainer gets a number of steps, with a rate that decays to fit. Then the `tag` config runs until
it is as accurate on validation. Both have the same checkpoint and precision, and only steps count.
"""

import argparse
from collections.abc import Iterable, Iterator
from tempfile import TemporaryDirectory
from time import perf_counter

from measures import peak_mib, process, report
from stopwatch import WANG_TAG, timed_fit

import maskestra
from maskestra.encoders import Transformer
from maskestra.kernels.hardware import has_bf16, keep_freed_memory

CONTEXT, BATCH = 2, 32  # utterances before a sample's own, and samples a step


def samples_of(dialogues: Iterable[dict]) -> Iterator[dict[str, str]]:
    """Each utterance, and then those before it, which say whether their speaker is its own."""
    for said in (dialogue["utterances"] for dialogue in dialogues):
        for number, own in enumerate(said):
            before = said[max(number - CONTEXT, 0) : number]
            turns = (f"{'me' if u.speaker == own.speaker else 'you'} {u.text}" for u in before)
            yield {"text": own.text, "text_pair": " ".join(turns)}


def trained(steps: int, rate: float, seed: int) -> tuple[float, float, float]:
    """The Trainer's seconds, validation accuracy and MiB."""
    import transformers

    keep_freed_memory()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    transformers.set_seed(seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(Transformer.checkpoint)
    acts: dict[str, int] = {}

    def dataset(source: str) -> list[dict]:
        dialogues = list(maskestra.read(source))
        own, before = zip(*(sample.values() for sample in samples_of(dialogues)), strict=True)
        encoded = tokenizer(list(own), list(before), truncation=True, max_length=128)
        labels = [acts.setdefault(u["act"], len(acts)) for d in dialogues for u in d.utterances]
        columns = {**encoded, "labels": labels}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    train, val = dataset("swda:train"), dataset("swda:val")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        Transformer.checkpoint, num_labels=len(acts)
    )
    with TemporaryDirectory() as folder:
        settings = transformers.TrainingArguments(
            folder,
            max_steps=steps,
            learning_rate=rate,
            warmup_steps=steps // 10,
            per_device_train_batch_size=BATCH,
            per_device_eval_batch_size=64,
            train_sampling_strategy="group_by_length",
            use_cpu=True,
            bf16=has_bf16("cpu"),
            seed=seed,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(model, settings, None, train, processing_class=tokenizer)
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.add_callback(clock := step_clock(transformers.TrainerCallback))
        trainer.train()
        found = trainer.predict(val)
    return clock.inside, (found.predictions.argmax(1) == found.label_ids).mean(), peak_mib()


def step_clock(base: type):
    class Clock(base):
        inside = 0.0

        def on_step_begin(self, *_, **__):
            self.inside -= perf_counter()

        def on_step_end(self, *_, **__):
            self.inside += perf_counter()

    return Clock()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, nargs="+", default=[100, 400], help="of the Trainer")
    parser.add_argument("--rate", type=float, default=1e-4, help="of the Trainer")
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    rows = []
    for seed in range(options.seeds):
        peers = {}
        for steps in options.steps:
            with process() as side:
                peers[steps] = side.submit(trained, steps, options.rate, seed).result()
        ours = timed_fit(
            *WANG_TAG,
            "--model.encoder=Transformer",
            *("--data.train=swda:train", "--data.val=swda:val", f"--seed_everything={seed}"),
            *("--trainer.val_check_interval=15", "--trainer.max_epochs=2", "--patience=null"),
            enough=max(accuracy for _, accuracy, _ in peers.values()),
        )
        for steps, (seconds, accuracy, mib) in peers.items():
            took = next((s for s, own in ours["validations"] if own >= accuracy), float("inf"))
            figures = f"{seconds:.0f}", f"{took:.0f}", f"{seconds / took:.1f}"
            rows.append([steps, seed, accuracy, *figures, f"{ours['mib']:,.0f}, {mib:,.0f}"])
    columns = ["steps", "seed", "accuracy", "its seconds", "ours", "times faster", "MiB: ours, its"]
    report("To the Trainer's accuracy on swda", columns, sorted(rows))


if __name__ == "__main__":
    main()
