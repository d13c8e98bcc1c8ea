import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from bench.cli.main import main
from bench.data.files.sources import fetch_dataset
from bench.data.load import Absent, load_table
from bench.errors import SuiteError
from bench.suite.load import load_suite

CONTENT = b"x,y\n1,0\n2,1\n"
PINNED = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_bytes(CONTENT)
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            server.requests += 1

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def suite(server, tmp_path):
    def suite(name="s", served="t.csv", sha256=PINNED, file="saved.csv"):
        path = tmp_path / f"{name}.toml"
        path.write_text(
            f'[datasets.d]\nurl = "http://127.0.0.1:{server.server_port}/{served}"\n'
            f'sha256 = "{sha256}"\nfile = "{file}"\ntarget = "y"\n[matrix]\nmodel = "knn"\n'
        )
        return str(path)

    return suite


def fetch(study):
    return fetch_dataset(study, "d")


def test_only_fetch_connects_and_only_once(server, suite):
    study = load_suite(suite())
    with pytest.raises(Absent, match=r"bench fetch .*s\.toml"):
        load_table(study, "d")
    assert server.requests == 0
    assert [fetch(study)[1] for _ in range(2)] == [True, False]
    assert load_table(study, "d").sha256 == PINNED
    assert server.requests == 1


def test_a_download_with_another_checksum_is_not_kept(suite, tmp_path, capsys):
    assert main(["fetch", suite(sha256="0" * 64)]) == 2
    assert "another SHA-256" in capsys.readouterr().err
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_changed_file_is_neither_read_nor_replaced(suite, tmp_path):
    study = load_suite(suite())
    path, _ = fetch(study)
    path.write_bytes(b"")
    for action in (fetch, partial(load_table, name="d")):
        with pytest.raises(SuiteError, match="not the pinned file"):
            action(study)
    assert path.read_bytes() == b""


def test_a_dead_address_does_not_hold_up_the_others(suite, tmp_path, capsys):
    assert main(["fetch", suite("dead", served="gone.csv", file="gone.csv"), suite()]) == 1
    assert "HTTP 404" in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["saved.csv"]


@pytest.mark.parametrize("file", ["../t.csv", "/t.csv", "a/../../t.csv", "C:t.csv", "a/"])
def test_a_download_stays_in_its_folder(suite, file):
    with pytest.raises(SuiteError, match="inside the download folder"):
        load_suite(suite(file=file))
