import pytest
import yaml
from planted import batch_of, hearings, metrics_of, network_for, prepared
from torch.testing import assert_close

import maskestra
from maskestra.encoders import Encoder, RoleAware
from maskestra.heads import SummaryHead, TagHead
from maskestra.model.folder import load_model
from maskestra.scoring.results import score


def test_it_starts_from_the_sentence_heads_decoder_and_reports_what_it_cuts(
    pretrained, court, caplog
):
    heads, start = {"summary": SummaryHead(most_tokens=2)}, str(pretrained / "model")
    network, _ = prepared(str(court / "hearings.jsonl"), heads, RoleAware(), init_from=start)
    saved = load_model(pretrained / "model").heads["sentence"].decoder
    assert_close(network.heads["summary"].decoder.state_dict(), saved.state_dict(), rtol=0, atol=0)
    assert "target texts are cut" in caplog.text


def test_the_shortcut_adds_each_dialogues_own_state_though_another_has_no_summary():
    dialogues = hearings(3)
    del dialogues[1]["summary"]
    network = network_for(dialogues, {"summary": SummaryHead(shortcut=True), "tag": TagHead()})
    _, head, encoded, targets = next(network.serve(batch_of(network, dialogues)))
    prompts = head.prompts(encoded, targets)
    added = (prompts.utterances - encoded.in_context).split([len(d.utterances) for d in dialogues])
    for own, seed in zip(
        added, [prompts.seed[0], 0 * prompts.seed[0], prompts.seed[1]], strict=True
    ):
        assert_close(own, seed.expand_as(own))


def test_tag_and_summary_train_together_and_score_agrees_with_validation(fit, tmp_path):
    colours = {"红": "红色的车", "蓝": "蓝色的门", "vert": "une fenêtre déjà verte"}
    dialogues = [
        {
            "id": n,
            "utterances": [{"text": "好", "label": "other"}, {"text": word, "label": "colour"}],
            "summary": summary,
        }
        for n, (word, summary) in enumerate(list(colours.items()) * 30)
    ]
    maskestra.write(dialogues, tmp_path / "a.jsonl")
    config = {
        "model": {"heads": {"tag": "TagHead", "summary": "SummaryHead"}, "learning_rate": 0.01}
    }
    (tmp_path / "both.yaml").write_text(yaml.safe_dump(config))
    data = [f"--data.{split}={tmp_path}/a.jsonl" for split in ("train", "val")]
    run = fit(tmp_path / "both.yaml", tmp_path / "run", *data, epochs=20)
    results = list(maskestra.load(run / "model").predict(dialogues))
    assert [result.predicted["summary"] for result in results[:3]] == list(colours.values())
    scores, metrics = score(results, "a").metrics, metrics_of(run)
    assert scores["summary/rougeL"] == scores["label/accuracy"] == 1
    assert all(
        metrics[f"val/{name}"] == pytest.approx(x)
        for name, x in scores.items()
        if "summary" in name
    )
    assert "红色的车" not in (run / "model/config.json").read_text()


@pytest.mark.parametrize("config", ["pretrain", "tag", "summarize"])
@pytest.mark.parametrize("encoder", Encoder.registry)
def test_one_flag_swaps_the_encoder_of_a_shipped_config(fit, checkpoint, tmp_path, config, encoder):
    maskestra.write(hearings(2), tmp_path / "a.jsonl")
    flags = [
        f"--data.train={tmp_path}/a.jsonl",
        f"--model.encoder={encoder}",
        "--trainer.max_steps=1",
        "--trainer.enable_checkpointing=false",
    ]
    if "checkpoint" in Encoder.registry[encoder]().settings():
        flags.append(f"--model.encoder.checkpoint={checkpoint('bert')}")
    if config != "tag" and not Encoder.registry[encoder].has_tokens:
        with pytest.raises(maskestra.InputError, match="gives neither"):
            fit(config, tmp_path / "run", *flags, tiny=False)
        return
    run = fit(config, tmp_path / "run", *flags, tiny=False)  # in bf16, where the CPU has it
    assert type(load_model(run / "model").encoder).__name__ == encoder
