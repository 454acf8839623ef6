import pytest

from maskestra import InputError


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.csv", "Speaker,Role\nANA ,agent\nNo,007\n"),
        ("r.csv", "Team;\nrole;name\nagent;Ana\n007;No\n"),
        ("r.tsv", "Ana\tagent\nNo\t007\n"),
        ("r.yaml", "Ana: agent\nNo: 007\n"),
        ("r.json", '{\n\t"Ana": "agent", "No": "007"}'),
    ],
)
def test_roles_from_a_file(read, tmp_path, name, text, caplog):
    (tmp_path / name).write_text(text)
    found = read("a.txt", "Ana: a\nNo: b\nCy: c\n", ("role",), roles=tmp_path / name)
    assert found == [("agent",), ("007",), (None,)]
    assert "no role for Cy" in caplog.text


def test_a_default_role_and_bad_role_files(read, tmp_path):
    roles = {"Ana": "agent", "*": "caller"}
    assert read("a.txt", "Ana: a\nCy: c\n", ("role",), roles=roles) == [("agent",), ("caller",)]
    for text, message in [
        ("Ana: a\nana: b", "line 2: ana has two roles"),
        ("Ana: [a]", "line 1"),
        ("[", "expected JSON"),
    ]:
        (tmp_path / "r.yaml").write_text(text)
        with pytest.raises(InputError, match=f"r.yaml.*{message}"):
            read("a.txt", "Ana: a\n", roles=tmp_path / "r.yaml")
