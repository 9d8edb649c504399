"""`download` against a server on loopback, with split archives made by Info-ZIP."""

import hashlib
import json
import re
import shutil
import subprocess
import threading
import time
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import snapshot

from tfrecords_builder import zenodo


@pytest.fixture
def site(tmp_path, monkeypatch):
    if not shutil.which("zip"):
        pytest.skip("Info-ZIP's zip is not installed")
    source, served = tmp_path / "source", tmp_path / "served"
    (source / "foa_dev").mkdir(parents=True)
    served.mkdir()
    for n in range(3):
        content = np.random.default_rng(n).integers(0, 64, 150_000, np.uint8).tobytes()
        (source / f"foa_dev/split1_ir0_ov1_{n}.wav").write_bytes(content)
    subprocess.run(
        ["zip", "-qr", "-s", "128k", served / "foa_dev.zip", "foa_dev"], cwd=source, check=True
    )
    with zipfile.ZipFile(served / "metadata_dev.zip", "w") as archive:
        archive.writestr("deep/down/metadata_dev/a.csv", "labels")
        archive.writestr("../../b.csv", "more labels")
    sums = {p.name: hashlib.md5(p.read_bytes()).hexdigest() for p in sorted(served.iterdir())}
    assert list(sums) == ["foa_dev.z01", "foa_dev.z02", "foa_dev.zip", "metadata_dev.zip"]
    # The labels come first, and their sum from the record.
    known = {"metadata_dev.zip": None} | {k: v for k, v in sums.items() if k.startswith("foa")}
    for name, deposit in zenodo.DEPOSITS.items():
        monkeypatch.setitem(zenodo.DEPOSITS, name, replace(deposit, sums=known))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state = SimpleNamespace(source=source, served=served, budget=10**9, ranges=True, requests=[])
    state.busy, state.cuts, state.records = [], [], set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["User-Agent"].startswith("python-requests"):
                return self.send_error(403)
            if state.busy:
                status, seconds = state.busy.pop(0)
                self.send_response(status)
                if seconds:
                    self.send_header("Retry-After", seconds)
                return self.end_headers()
            if self.path.startswith("/api/records/"):
                files = [{"key": name, "checksum": f"md5:{md5}"} for name, md5 in sums.items()]
                self.send_response(200)
                self.end_headers()
                return self.wfile.write(json.dumps({"files": files}).encode())
            record, name = re.fullmatch(
                r"/records/(\d+)/files/(.*)\?download=1", self.path
            ).groups()
            state.records.add(int(record))
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * state.ranges
            state.requests.append((name, start))
            body = (served / name).read_bytes()[start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if state.cuts and len(body) > state.cuts[0]:
                body = body[: state.cuts.pop(0)]
            state.budget -= self.wfile.write(body[: state.budget])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        state.out = tmp_path / "a/b/data"
        url = f"http://127.0.0.1:{server.server_port}"
        state.command = ["download", "--dataset", "tau2019", "--out", state.out, "--server", url]
        yield state
        server.shutdown()


def assert_whole(site):
    found, expected = snapshot(site.out / "foa_dev"), snapshot(site.source)
    assert {p.name: v for p, v in found.items()} == {p.name: v for p, v in expected.items()}
    assert {p.name for p in site.out.iterdir()} == {
        "foa_dev",
        "metadata_dev",
        "terms.txt",
        "manifest.json",
    }


def test_it_shows_the_licence_joins_and_unpacks(site, cli, tmp_path):
    status, _, log = cli(*site.command)
    assert status == 0 and log.index("non-commercial") < log.index("metadata_dev")
    assert_whole(site)
    assert list(tmp_path.rglob("b.csv")) == [site.out / "metadata_dev/b.csv"]
    (site.out / ".foa_dev").mkdir()  # as a kill just after unpacking leaves it
    assert cli(*site.command)[0] == 0 and len(site.requests) == 4
    assert_whole(site)


@pytest.mark.parametrize("ranges", [True, False])
def test_it_carries_on_after_the_connection_drops(ranges, site, cli):
    site.budget, site.ranges = 210_000, ranges
    status, _, log = cli(*site.command)
    assert status == 1 and "carries on" in log and not (site.out / "foa_dev").exists()
    site.budget, site.requests = 10**9, []
    assert cli(*site.command)[0] == 0
    assert_whole(site)
    assert site.requests == [("foa_dev.z02", 65536 * ranges), ("foa_dev.zip", 0)]


def test_a_wrong_checksum_is_refused_and_not_kept(site, cli):
    part = site.served / "foa_dev.z02"
    whole = part.read_bytes()
    part.write_bytes(whole[::-1])
    status, _, log = cli(*site.command)
    assert status == 1 and "foa_dev.z02?download=1: expected MD5" in log
    part.write_bytes(whole)
    assert cli(*site.command)[0] == 0
    assert_whole(site)


def test_it_waits_as_a_busy_server_asks_and_takes_up_a_cut_transfer(site, cli, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    site.busy, site.cuts = [(429, 37), (429, 5), (502, None)], [70_000]
    assert cli(*site.command)[0] == 0
    assert_whole(site)
    assert waits == [37, 5, 8] and ("foa_dev.z01", 65536) in site.requests


def test_it_gives_up_on_a_server_that_stays_busy(site, cli, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    site.busy = [(429, 1)] * 20
    status, _, log = cli(*site.command)
    assert status == 1 and "429" in log.splitlines()[-1] and len(site.busy) == 12


@pytest.mark.parametrize(
    ("dataset", "record", "terms"),
    [
        ("tau2020", 4064792, "CC BY-NC"),
        ("tau2021", 5476980, "CC BY-NC"),
        ("starss22", 6387880, "MIT"),
        ("starss23", 7880637, "MIT"),
    ],
)
def test_the_later_datasets(dataset, record, terms, site, cli):
    assert cli(*site.command, "--dataset", dataset)[0] == 0
    assert_whole(site)
    assert site.records == {record} and terms in (site.out / "terms.txt").read_text()
