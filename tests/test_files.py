import pytest

from maskestra.files import cached, replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "result").write_text("old")
    with pytest.raises(RuntimeError), replacing(tmp_path / "result") as draft:
        draft.write_text("half")
        raise RuntimeError
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"result": "old"}


def test_a_replaced_file_stays_private(tmp_path):
    (tmp_path / "result").touch(0o600)
    with replacing(tmp_path / "result") as draft:
        draft.write_text("new")
    assert (tmp_path / "result").stat().st_mode & 0o777 == 0o600


def test_the_cache_is_filled_once_and_never_by_half():
    def fail(folder):
        (folder / "half").touch()
        raise RuntimeError

    with pytest.raises(RuntimeError):
        cached("test", "key", fail)
    folder = cached("test", "key", lambda new: (new / "whole").touch())
    assert cached("test", "key", fail) == folder
    assert [file.name for file in folder.iterdir()] == ["whole"]
