import logging
import os
from functools import cache

import pytest
import torch
from planted import TINY, TINY_FLAGS, echo_dialogues

import maskestra
from maskestra import cli
from maskestra.corpora.hearings import articles, hearing
from maskestra.formats.references import write_references

torch.set_num_threads(1)  # the tests run side by side


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["MASKESTRA_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def notes_are_captured(caplog):
    caplog.set_level(logging.INFO, "maskestra")


@pytest.fixture(scope="session")
def fit(private_cache):
    """Runs `maskestra fit` on a tiny network in fp32, and returns the run's folder."""

    def run(config, out, *flags, epochs=1, tiny=True):
        common = [*TINY_FLAGS * tiny, f"--trainer.max_epochs={epochs}", f"--out={out}"]
        cli.run(["fit", "--config", str(config), *common, *map(str, flags)])
        return out

    return run


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """The folder of a tiny Hugging Face checkpoint of some kind."""
    from checkpoints import make_checkpoint

    return cache(lambda kind: make_checkpoint(kind, tmp_path_factory.mktemp(kind)))


@pytest.fixture(scope="session")
def court(tmp_path_factory):
    folder = tmp_path_factory.mktemp("court")
    maskestra.write([hearing(f"h{n}", labelled=True) for n in range(80)], folder / "hearings.jsonl")
    write_references(articles(), folder / "articles.jsonl")
    return folder


@pytest.fixture(scope="session")
def pretrained(fit, court):
    """Not of the default encoder, so that a run which inherits it can be told."""
    data = [f"--data.train={court}/hearings.jsonl", f"--data.references={court}/articles.jsonl"]
    encoder = ["--model.encoder=RoleAware", *(f"--model.encoder.{k}={v}" for k, v in TINY.items())]
    return fit("pretrain", court / "pretrained", *data, *encoder, epochs=2)


@pytest.fixture(scope="session")
def echo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("echo")
    for split, seed, count in [("train", 0, 200), ("val", 1, 30), ("test", 2, 30)]:
        maskestra.write(echo_dialogues(count, seed), folder / f"{split}.jsonl")
    return folder


@pytest.fixture(scope="session")
def tagger(fit, echo):
    data = [f"--data.{split}={echo}/{split}.jsonl" for split in ("train", "val", "test")]
    flags = ["--model.learning_rate=0.01", "--data.window=16"]
    return fit("tag", echo / "run", *data, *flags, epochs=8)


def pytest_collection_modifyitems(config, items):
    """Deselect the tests that need a GPU where there is none, so that other skips stand out."""
    if torch.cuda.is_available():
        return
    deselected = [item for item in items if item.get_closest_marker("cuda")]
    config.hook.pytest_deselected(items=deselected)
    items[:] = [item for item in items if not item.get_closest_marker("cuda")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI must have a browser, so there a test that is skipped for want of one fails."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if any(word in reason.lower() for word in ("browser", "chrom", "playwright")):
            report.outcome = "failed"
            report.longrepr = f"CI must run this test in a browser. {reason}"
    return report
