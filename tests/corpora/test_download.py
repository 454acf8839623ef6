import io
import tarfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

import maskestra
from maskestra import InputError
from maskestra.corpora import download
from maskestra.corpora.splits import SPLITS

FILES = {f"swda_data/{s}/{s}1.txt": f"A|Hello {s}.|fp\nB|Hi.|fp\n" for s in SPLITS}
EXPECTED = [
    {"speaker": "A", "text": "Hello val.", "act": "fp"},
    {"speaker": "B", "text": "Hi.", "act": "fp"},
]


def archive(path, files):
    with tarfile.open(path, f"w:{path.suffix[1:]}") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"top/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("MASKESTRA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("MASKESTRA_MIRROR", str(tmp_path))


def test_a_mirrored_corpus_is_converted_once(tmp_path):
    archive(tmp_path / "swda.tar.xz", FILES)
    assert next(maskestra.read("swda:val")) == {"id": "val1", "utterances": EXPECTED}
    (tmp_path / "swda.tar.xz").unlink()
    assert next(maskestra.read("swda:test")).id == "test1"


def test_without_a_mirror_the_pinned_commit_is_downloaded(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.delenv("MASKESTRA_MIRROR")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(
        download, "ARCHIVE_URL", f"http://127.0.0.1:{server.server_port}/{{commit}}.gz"
    )
    try:
        with pytest.raises(InputError, match="Could not download"):
            maskestra.read("swda:val")
        archive(tmp_path / f"{download.CATALOGUE['swda'].commit}.gz", FILES)
        assert next(maskestra.read("swda:val")).utterances == EXPECTED
    finally:
        server.shutdown()
        server.server_close()


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    archive(tmp_path / "swda.tar.xz", {**FILES, "swda_data/../../../../../../escaped": "x"})
    with pytest.raises(InputError, match="cannot be unpacked"):
        maskestra.read("swda:val")
    assert not list(tmp_path.rglob("escaped"))


def test_an_archive_that_lacks_a_split_is_not_cached(tmp_path):
    archive(tmp_path / "swda.tar.xz", dict(list(FILES.items())[:2]))
    with pytest.raises(InputError, match="does not hold all"):
        maskestra.read("swda:val")
    archive(tmp_path / "swda.tar.xz", FILES)
    assert next(maskestra.read("swda:test")).id == "test1"


@pytest.mark.parametrize("name", ["swda", "swda:dev", "swda:references"])
def test_a_wrong_split_lists_the_right_ones(name):
    with pytest.raises(InputError, match="swda:train, swda:val, swda:test"):
        maskestra.read(name)
