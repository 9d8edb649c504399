"""The live page, in Chromium, and its event stream."""

import http.client
import json
import shutil
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile
from helpers import in_a_room

from seld_tf.events import Event
from seld_tf.live.view import KEPT_MESSAGES, View

ABOUT = {"model": "mine", "array": "FOA", "ambiguous": "", "named": True}
MARKUP = "<img src=x onerror=document.title=1><b>dog</b>"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture
def view():
    with View(0, ABOUT) as server:
        yield server


def get(port, path="/events", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def update(kind, seconds, azimuth):
    fields = {"id": 1, "label": MARKUP, "azimuth": azimuth, "elevation": 0, "confidence": 0.9}
    return json.dumps({"kind": kind, "time": seconds, **fields})


def test_only_this_machines_own_page_is_answered(view, refused, scene):
    port = view.server_port
    assert view.server_address[0] == "127.0.0.1"
    assert get(port, "/").status == get(port, "/", Host="localhost:9").status == 200
    assert (
        get(port, Host="example.org").status == get(port, Origin="http://example.org").status == 403
    )
    assert get(port, "/../view.py").status == 404
    assert "choose another" in refused("stream", "--array=foa", "--view", f"--port={port}", scene)


def test_a_reader_that_takes_nothing_holds_up_nobody():
    with View(0, ABOUT) as view, socket.create_connection(view.server_address) as stalled:
        stalled.sendall(b"GET /events HTTP/1.0\r\nHost: localhost\r\n\r\n")
        for number in range(3 * KEPT_MESSAGES):  # far more than a socket holds
            view.publish(json.dumps([number, "x" * 2000]))
        late = get(view.server_port, "/events?history")
        numbers = (json.loads(x[6:])[0] for x in late if x.startswith(b"data: ["))
        assert next(numbers) == 2 * KEPT_MESSAGES
        late.close()


def test_a_file_plays_at_its_own_speed_and_other_programs_get_the_same_lines(tmp_path):
    soundfile.write(tmp_path / "a.wav", in_a_room([Event("", 0.5, 2, 50, 0)], kind="rush"), 16000)
    flags = "stream", "--array=foa", "--view", "--port=0", tmp_path / "a.wav"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    began = time.monotonic()
    with subprocess.Popen([sys.executable, "-m", "seld_tf", *flags], **pipes) as process:
        port = int(process.stderr.readline().rsplit(":")[-1].strip("/\n"))
        messages = get(port, "/events?history").read().decode().split("\n\n")
        printed = process.stdout.read().splitlines()
    assert time.monotonic() - began > 3
    assert printed and printed == [m.split("data: ")[1] for m in messages if "event: message" in m]
    assert sum("event: levels" in message for message in messages) > 20


def test_the_page_in_chromium(view):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page()
        requested, errors = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        view.publish(update("onset", 1, 90))  # before the page is there
        page.goto(view.url)
        view.hear(np.full((9, 4), [0.1, 0.01, 1, 0], np.float32), 1.2)
        expect(page.locator("tr.sounding td").first).to_have_text(MARKUP)
        expect(page.locator("#levels label")).to_contain_text(
            ["-20 dB", "-40 dB", "0 dB", "silent"]
        )
        expect(page.locator("#clock")).to_have_text("0:01.2")
        # A source on the left, at the horizon, is the only blue in the polar view.
        across = page.locator("#polar").evaluate(
            """canvas => {
                const {width, height} = canvas;
                const row = canvas.getContext("2d").getImageData(0, height / 2, width, 1).data;
                return row.findIndex((value, n) => n % 4 == 2 && value == 255) / 4 / width;
            }"""
        )
        assert 0 < across < 0.2
        view.publish(update("offset", 3, 90))
        view.publish(json.dumps({"kind": "disconnected", "time": 3, "message": MARKUP}))
        expect(page.locator("#status")).to_have_text(MARKUP)
        expect(page.locator("tr.sounding")).to_have_count(0)
        assert not page.locator("img, b").count() and page.title() == "seld-tf live"
        assert not errors and all(url.startswith(view.url) for url in requested)

        with View(0, ABOUT) as other:  # another site, whose page has no policy of its own
            visitor = page.context.browser.new_page(bypass_csp=True)
            visitor.goto(other.url)
            read = "url => fetch(url).then(() => 'read', () => 'refused')"
            assert visitor.evaluate(read, view.url + "events") == "refused"
            assert visitor.evaluate(read, other.url + "view.js") == "read"
            visitor.close()
        page.close()
