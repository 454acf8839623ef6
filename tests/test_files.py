import os

import pytest

from maskestra import InputError, files
from maskestra.files import MANIFEST, cache_root, cached, replacing, replacing_output


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MASKESTRA_CACHE", str(tmp_path_factory.mktemp("cache")))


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
    assert {file.name for file in folder.iterdir()} == {"whole", MANIFEST}


def fill(folder):
    (folder / "tokens").write_bytes(b"12345678")


def never(folder):
    raise AssertionError("the entry was made again")


@pytest.mark.parametrize("name", ["tokens", MANIFEST])
@pytest.mark.parametrize("damage", ["truncated", "emptied", "zeroed"])
def test_a_damaged_entry_is_made_again(name, damage):
    folder = cached("test", "key", fill)
    cached("test", "key", never)
    whole = (folder / name).read_bytes()
    damaged = {"truncated": whole[:4], "emptied": b"", "zeroed": bytes(len(whole))}
    (folder / name).write_bytes(damaged[damage])
    os.utime(folder / name, (1, 1))  # the clock may not have ticked since it was written
    assert (cached("test", "key", fill) / name).read_bytes() == whole


def test_an_entry_that_lost_a_file_is_made_again():
    (cached("test", "key", fill) / "tokens").unlink()
    assert (cached("test", "key", fill) / "tokens").read_bytes() == b"12345678"


def test_an_entry_without_a_manifest_is_adopted_and_guarded_from_then_on():
    folder = cache_root() / "test" / "key"
    folder.mkdir(parents=True)
    (folder / "tokens").write_bytes(b"old")
    assert (cached("test", "key", never) / "tokens").read_bytes() == b"old"
    (folder / "tokens").write_bytes(b"")
    assert (cached("test", "key", fill) / "tokens").read_bytes() == b"12345678"


def test_an_unchanged_entry_is_read_only_once(monkeypatch):
    cached("test", "key", fill)
    folder = cached("test", "key", never)
    monkeypatch.setattr(files, "file_digest", never)
    assert cached("test", "key", never) == folder


def put(path, text, overwrite=False):
    with replacing_output(path, overwrite) as draft:
        draft.write_text(text)


def test_only_an_empty_file_or_an_untouched_output_is_replaced(tmp_path):
    picture = tmp_path / "matrix.svg"
    picture.touch()
    put(picture, "first")
    put(picture, "second")
    picture.write_text("retouched")
    with pytest.raises(InputError, match=r"matrix\.svg is not replaced.*--overwrite"):
        put(picture, "third")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "matrix.svg": "retouched"
    }
    put(picture, "third", overwrite=True)
    assert picture.read_text() == "third"


def test_a_file_that_is_saved_during_the_work_is_kept(tmp_path):
    with pytest.raises(InputError), replacing_output(tmp_path / "a.svg", False) as draft:
        draft.write_text("ours")
        (tmp_path / "a.svg").write_text("theirs")
    assert (tmp_path / "a.svg").read_text() == "theirs"


def test_a_file_that_is_saved_during_the_comparison_is_kept(tmp_path):
    def nothing_lost(draft):
        (tmp_path / "a.csv").write_text("with one more label")

    (tmp_path / "a.csv").write_text("without labels")
    writing = replacing_output(tmp_path / "a.csv", False, nothing_lost)
    with pytest.raises(InputError, match="saved again"), writing as draft:
        draft.write_text("ours")
    assert (tmp_path / "a.csv").read_text() == "with one more label"


def test_an_unwritable_cache_does_not_stop_a_write(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MASKESTRA_CACHE", str(tmp_path / "file" / "cache"))
    put(tmp_path / "a.svg", "first")
    assert (tmp_path / "a.svg").read_text() == "first"
