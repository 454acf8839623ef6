import maskestra
from maskestra import cli


def test_score_reports_kappa_each_label_and_the_commonest_mistakes(tmp_path, capsys):
    pairs = [("ask", "ask")] * 20 + [("tell", "tell")] * 15
    pairs += [("ask", "tell")] * 5 + [("tell", "ask")] * 6 + [("Tell", "ask")] * 4
    said = [{"text": "", "act": x, "predicted": {"act": {"value": y}}} for x, y in pairs]
    maskestra.write([{"utterances": said}], tmp_path / "result.jsonl")
    cli.run(["score", str(tmp_path / "result.jsonl")])
    printed = " ".join(capsys.readouterr().out.split())
    _, _, _, _, low, high = maskestra.score(tmp_path / "result.jsonl").values()
    assert printed.count("ask 0.6667 0.8000 0.7273 25") == 1
    assert (
        '"tell" was taken for "ask" in 10 of 25 cases. '
        '"ask" was taken for "tell" in 5 of 25 cases. '
        'Cohen\'s κ for "act" is 0.40 on 50 labelled items. '
        f"On new dialogues, expect {low:.2f} to {high:.2f} (95% interval)."
    ) in printed
