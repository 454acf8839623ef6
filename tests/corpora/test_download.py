import io
import json
import tarfile
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

import maskestra
from maskestra import InputError
from maskestra.corpora import download
from maskestra.corpora.archive import checksum_of, unpack
from maskestra.corpora.splits import SPLITS

FILES = {f"swda_data/{s}/{s}1.txt": f"A|Hello {s}.|fp\nB|Hi.|fp\n" for s in SPLITS}
CHECKSUM = checksum_of(  # the ids are those of `git hash-object`
    {
        "test/test1.txt": "4d8665c40ef2145ef45c7c2063809e1659f88eb2",
        "train/train1.txt": "ccb38405f4b96f9bbc3bdb5ae0fc89215f327edb",
        "val/val1.txt": "65f77df59346596d0c2ed0976955eab69ff6c9fc",
    }
)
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
    pinned = replace(download.CATALOGUE["swda"], checksum=CHECKSUM, megabytes=360)
    monkeypatch.setitem(download.CATALOGUE, "swda", pinned)


def test_a_mirrored_corpus_is_converted_once(tmp_path):
    archive(tmp_path / "swda.tar.xz", FILES)
    assert next(maskestra.read("swda:val")) == {"id": "val1", "utterances": EXPECTED}
    (tmp_path / "swda.tar.xz").unlink()
    assert next(maskestra.read("swda:test")).id == "test1"


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """A loopback server that fails in these ways, and then sends the archive."""
    archive(tmp_path / "served.gz", FILES | {"README.md": "Not read, so not checked."})
    faults, asked = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = (tmp_path / "served.gz").read_bytes()
            if (fault := faults.pop(0) if faults else 200) == "silence":
                time.sleep(1)
                return
            self.send_response(200 if fault == "cut" else fault)
            if fault != 203:  # which stands for an answer of unknown length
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


@pytest.mark.parametrize(
    "change",
    [{"swda_data/val/val1.txt": "A|Altered.|fp\n"}, {"swda_data/val/val2.txt": "A|Added.|fp\n"}],
)
def test_a_download_with_other_files_is_refused_and_not_cached(serve, tmp_path, change):
    archive(tmp_path / "served.gz", FILES | change)
    with pytest.raises(InputError, match="does not hold the files of NathanDuran/Switchboard"):
        maskestra.read("swda:val")
    archive(tmp_path / "served.gz", FILES)
    assert [dialogue.utterances for dialogue in maskestra.read("swda:val")] == [EXPECTED]


@pytest.mark.parametrize(
    ("text", "exact"), [("A|Hello val.|fp\nB|Hi.|fp\n", True), ("A|Hi|fp", False)]
)
def test_a_mirror_that_differs_is_used_and_said_to_differ(tmp_path, caplog, text, exact):
    archive(tmp_path / "swda.tar.xz", FILES | {"swda_data/val/val1.txt": text})
    assert next(maskestra.read("swda:val")).id == "val1"
    assert ("is not an exact copy" not in caplog.text) == exact


@pytest.mark.parametrize(("status", "size"), [(200, "about 1 MB"), (203, "about 360 MB")])
def test_the_size_is_said_before_the_progress(serve, monkeypatch, caplog, status, size):
    monkeypatch.setattr(download, "LOGGED_BYTES", 1)
    serve(status)
    maskestra.read("swda:val")
    assert caplog.text.index(size) < caplog.text.index("MB so far")


def test_only_the_terms_of_scotus_that_are_read_are_unpacked(tmp_path):
    wanted = ["2005.04-1.json", "2024.23-2-t01.json"]
    names = [*wanted, "2004.03-3.json", "2025.24-4-t01.json", "1789_1850.5us1.json"]
    archive(tmp_path / "a.gz", {f"oyez/cases/{name}": "{}" for name in names})
    entry = download.CATALOGUE["scotus"]
    unpack(tmp_path / "a.gz", entry.folder, entry.files, tmp_path / "files")
    assert sorted(file.name for file in (tmp_path / "files").iterdir()) == wanted


def test_sgd_is_the_96_measured_shards_of_the_127_that_its_repository_has(tmp_path):
    def shard(number):
        turn = {"speaker": "USER", "utterance": "Hi", "frames": []}
        return json.dumps([{"dialogue_id": str(number), "services": [], "turns": [turn]}])

    files = {f"train/dialogues_{number:03}.json": shard(number) for number in range(1, 128)}
    archive(tmp_path / "sgd.tar.xz", files | {"train/schema.json": "[]"})
    ids = {dialogue.id for split in SPLITS for dialogue in maskestra.read(f"sgd:{split}")}
    assert len(ids) == 96 and "36" in ids and "37" not in ids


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
