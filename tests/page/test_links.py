import maskestra
from maskestra import Dialogue, cli
from maskestra.page.comparison import parents_of

PARTLY_ANNOTATED = {
    "utterances": [{"text": "x"}] * 5,
    "links": [{"source": 0, "target": 1}, {"source": 0, "target": 3}],
    "links_annotated": [1, 3, 4],
    "predicted": {"links": [{"source": n, "target": n + 1} for n in range(4)]},
}


def test_a_link_is_right_or_wrong_only_where_its_utterance_is_annotated():
    parents = parents_of(Dialogue.parse(PARTLY_ANNOTATED, "here"))
    verdicts = {target: [verdict for _, verdict in links] for target, links in parents.items()}
    assert verdicts == {1: ["right"], 2: ["predicted"], 3: ["missed", "wrong"], 4: ["wrong"]}


def test_the_page_and_show_mark_only_those_as_wrong(tmp_path, capsys):
    maskestra.write([PARTLY_ANNOTATED], tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text("utf-8").count('class="parent wrong"') == 2
    maskestra.write([PARTLY_ANNOTATED], tmp_path / "a.csv")
    cli.run(["show", str(tmp_path / "a.csv")])
    assert capsys.readouterr().out.count("(wrong)") == 2
