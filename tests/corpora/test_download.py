import io
import tarfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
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


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """A loopback server that fails in these ways, and then sends the archive."""
    archive(tmp_path / "a.gz", FILES)
    body, faults, asked = (tmp_path / "a.gz").read_bytes(), [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if (fault := faults.pop(0) if faults else 200) == "silence":
                time.sleep(1)
                return
            self.send_response(200 if fault == "cut" else fault)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body[: 20 if fault == "cut" else None])

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.delenv("MASKESTRA_MIRROR")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(
        download, "ARCHIVE_URL", f"http://127.0.0.1:{server.server_port}/{{commit}}"
    )
    monkeypatch.setattr(download, "TIMEOUT", 0.5)
    monkeypatch.setattr(download, "PAUSES", (0, 0, 0))
    yield lambda *given: faults.extend(given) or asked
    server.shutdown()
    server.server_close()


def test_the_pinned_commit_is_downloaded_in_spite_of_passing_faults(serve):
    asked = serve(503, "silence", "cut")
    assert next(maskestra.read("swda:val")).utterances == EXPECTED
    assert asked == [f"/{download.CATALOGUE['swda'].commit}"] * 4


@pytest.mark.parametrize("faults", [[404], [500] * 4])
def test_a_download_that_fails_for_good_is_not_cached(serve, faults):
    asked = serve(*faults)
    with pytest.raises(InputError, match=f"Could not download.*{faults[0]}"):
        maskestra.read("swda:val")
    assert len(asked) == len(faults)
    assert next(maskestra.read("swda:val")).utterances == EXPECTED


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
