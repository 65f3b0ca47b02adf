import errno
import hashlib
import io
import shutil
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from aedtk.data.download import Archive, download, read_manifest
from aedtk.errors import UserError


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        if self.path not in server.files:
            return self.send_error(404)
        body = server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if server.cut else body)
        server.sent.set()
        server.release.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.cut = {}, [], False
        server.sent, server.release = threading.Event(), threading.Event()
        server.release.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.release.set()
        server.shutdown()


def publish(server, name, files, links=()):
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w") as zipped:
            for path, content in files.items():
                zipped.writestr(path, content)
    else:
        with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
            for path, target in links:
                link = tarfile.TarInfo(path)
                link.type, link.linkname = tarfile.SYMTYPE, target
                tar.addfile(link)
            for path, content in files.items():
                member = tarfile.TarInfo(path)
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    server.files[f"/{name}"] = body = buffer.getvalue()
    url = f"http://127.0.0.1:{server.server_port}/{name}"
    return Archive(url, f"md5:{hashlib.md5(body).hexdigest()}")


def unpacked(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
    return {name: content for name, content in files.items() if not name.startswith("archives/")}


def test_archives_merge_into_one_folder_and_are_fetched_once(server, tmp_path):
    first = publish(server, "a.zip", {"corpus/a b.wav": b"a"})
    second = publish(server, "b.tar.gz", {"corpus/b.wav": b"bb"})
    for archive in (first, second, first, second):
        download(archive, tmp_path)
    assert unpacked(tmp_path) == {"corpus/a b.wav": b"a", "corpus/b.wav": b"bb"}
    assert server.requests == ["/a.zip", "/b.tar.gz"]


def test_a_lost_file_comes_back_and_a_deleted_archive_is_not_missed(server, tmp_path):
    archive = publish(server, "a.zip", {"a": b"123"})
    download(archive, tmp_path)
    (tmp_path / "a").write_bytes(b"1")
    download(archive, tmp_path)
    (tmp_path / "archives/a.zip").unlink()
    download(archive, tmp_path)
    assert unpacked(tmp_path) == {"a": b"123"}
    assert len(server.requests) == 1


def test_a_wrong_checksum_leaves_the_earlier_corpus(server, tmp_path):
    download(publish(server, "a.zip", {"a": b"old"}), tmp_path)
    changed = publish(server, "a.zip", {"a": b"new"})
    with pytest.raises(UserError, match="checksum"):
        download(changed._replace(checksum="md5:" + "0" * 32), tmp_path)
    assert unpacked(tmp_path) == {"a": b"old"}
    download(changed, tmp_path)
    assert unpacked(tmp_path) == {"a": b"new"}


def test_a_cut_download_is_not_kept_even_without_a_checksum(server, tmp_path):
    archive = publish(server, "a.zip", {"a": bytes(5000)})._replace(checksum="unchecked")
    server.cut = True
    with pytest.raises(UserError, match="run this again"):
        download(archive, tmp_path)
    server.cut = False
    download(archive, tmp_path)
    assert unpacked(tmp_path) == {"a": bytes(5000)}


def test_a_page_served_in_place_of_an_archive_is_discarded(server, tmp_path):
    archive = publish(server, "a.zip", {})._replace(checksum="unchecked")
    server.files["/a.zip"] = b"<html>Please log in</html>"
    with pytest.raises(UserError, match="not a whole zip or tar"):
        download(archive, tmp_path)
    assert not (tmp_path / "archives/a.zip").exists()


def test_a_missing_file_names_its_status(server, tmp_path):
    archive = publish(server, "a.zip", {})
    server.files.clear()
    with pytest.raises(UserError, match=r"a\.zip \(HTTP 404\)"):
        download(archive, tmp_path)


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
@pytest.mark.parametrize("member", ["../../../escaped", "{tmp}/escaped"])
def test_an_archive_cannot_write_outside_its_folder(server, tmp_path, name, member):
    archive = publish(server, name, {"fine": b"1", member.format(tmp=tmp_path): b"2"})
    with pytest.raises(UserError, match="outside its folder"):
        download(archive, tmp_path / "corpus")
    assert not (tmp_path / "escaped").exists()
    assert unpacked(tmp_path / "corpus") == {}


def test_nothing_is_written_through_a_link(server, tmp_path):
    archive = publish(server, "a.tar.gz", {"link/file": b"1"}, links=[("link", str(tmp_path))])
    download(archive, tmp_path / "corpus")
    assert not (tmp_path / "file").exists()
    assert not (tmp_path / "corpus/link").is_symlink()


def test_a_full_disk_names_the_folder_and_leaves_nothing(server, tmp_path, monkeypatch):
    archive = publish(server, "a.zip", {"a": b"1"})

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfileobj", full)
    with pytest.raises(OSError, match=str(tmp_path)):
        download(archive, tmp_path)
    assert unpacked(tmp_path) == {}
    assert not list(tmp_path.rglob("*.unpacking"))


def test_the_command_recovers_from_being_killed(server, tmp_path):
    files = {"a": bytes(3 << 20)}
    manifest = tmp_path / "archives.txt"
    manifest.write_text("# a comment\n\n" + " ".join(publish(server, "a.zip", files)))
    command = [sys.executable, "-m", "aedtk", "download", manifest, tmp_path / "corpus"]
    server.cut = True
    server.release.clear()
    with subprocess.Popen(command) as process:
        assert server.sent.wait(60)
        process.kill()
    server.cut = False
    server.release.set()
    subprocess.run(command, check=True)
    assert unpacked(tmp_path / "corpus") == files
    assert not list(tmp_path.rglob("*partial*"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("http://127.0.0.1/a.zip", r":1: write"),
        ("\nhttp://127.0.0.1/a.zip md5:12", r":2: write"),
        ("http://127.0.0.1/a.zip unchecked\nhttp://127.0.0.1/b/a.zip unchecked", r":2: a second"),
        ("# nothing", "lists no archive"),
    ],
)
def test_a_bad_manifest_names_its_line(tmp_path, text, message):
    (tmp_path / "archives.txt").write_text(text)
    with pytest.raises(UserError, match=message):
        read_manifest(tmp_path / "archives.txt")
