import os
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import requests

from aedtk import UserError
from aedtk.data.datadir import read_datadir
from aedtk.data.labels.write import events_tsv
from aedtk.review.judging.server import Server
from aedtk.review.judging.session import Session


def ask(address, path, values=None, **headers):
    """A GET, or with values a POST as the page makes it."""
    with requests.Session() as client:
        client.trust_env = False  # no proxy
        if values is None:
            return client.get(address + path, headers=headers)
        origin = {"Origin": f"http://{urlsplit(address).netloc}"}
        return client.post(address + path, json=values, headers=origin | headers)


def test_only_the_printed_address_from_its_own_page_is_answered(session, serve):
    server = serve(session)
    address, parts = server.address, urlsplit(server.address)
    verdict = {"ranking": session.ranking.digest, "index": 0, "purpose": "improve"}
    verdict["answer"] = "right"
    assert server._socket.getsockname()[0] == "127.0.0.1"
    assert "default-src 'none'" in ask(address, "").headers["Content-Security-Policy"]
    assert ask(address, "main.js", Host=f"localhost:{parts.port}").ok

    root = f"http://{parts.netloc}/"
    refused = [ask(root, path) for path in ("", "main.js", "é/", parts.path[1:-2] + "/")]
    refused += [ask(root, "wrong/api/judge", verdict), ask(address, "", Host="example.org")]
    for origin in ("http://example.org", "null", "http://127.0.0.1:1", None):
        refused.append(ask(address, "api/judge", verdict, Origin=origin))
    assert {reply.status_code for reply in refused} == {403}

    for path in ("..%2Fserver.py", "verdicts.tsv", "clip00.wav", "api/judge"):
        assert ask(address, path).status_code in (404, 405)
    changes = [{"index": -1}, {"index": "../a.wav"}, {"answer": "yes"}, {"path": "a.wav"}]
    changes += [{"truth": [2, 1, "low"]}, {"truth": [1, 2, " "]}, {"truth": [1, 2, "a" * 20_000]}]
    for change in [*changes, {"self": 1}]:
        assert 400 <= ask(address, "api/judge", verdict | change).status_code < 500
    assert ask(address, "api/session", {}).status_code == 400
    assert not session.ledger.verdicts
    assert ask(address, "api/judge", verdict).ok


def test_a_taken_port_gets_a_message():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="--port"):
        Server(None, taken.getsockname()[1])


def test_a_verdict_that_was_acknowledged_survives_a_kill(archive, toy, tmp_path):
    (tmp_path / "found.tsv").write_text(events_tsv(archive.events))
    command = [sys.executable, "-m", "aedtk", "review", "found.tsv", toy.root / "audio"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, cwd=tmp_path, env=environment
    ) as process:
        try:
            address = process.stdout.readline().decode().strip()
            item = ask(address, "api/next", {"purpose": "improve"}).json()
            verdict = {"ranking": item["ranking"], "index": item["index"], "answer": "right"}
            assert ask(address, "api/judge", verdict | {"purpose": "improve"}).ok
        finally:
            process.kill()
    events = read_datadir(tmp_path / "verdicts").events
    assert events[item["recording"]][0][:3] == (item["onset"], item["offset"], item["label"])

    (tmp_path / "verdicts" / "wav.scp").unlink()  # as a kill a moment earlier would leave it
    assert len(Session(archive, tmp_path / "verdicts").ledger.verdicts) == 1
    assert read_datadir(tmp_path / "verdicts").events == events
