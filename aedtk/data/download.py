"""Downloading, verifying and unpacking the archives that a manifest lists."""

import json
import re
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
from urllib.parse import urlsplit

import pooch

from aedtk.console import progress, say
from aedtk.errors import UserError
from aedtk.storage.files import atomic, blaming, fingerprint, locked, write_text

UNCHECKED = "unchecked"
MANIFEST_LINE = re.compile(
    rf"(https?://[^\s/]+/\S*?\.(?:zip|tar|tgz|tar\.(?:gz|bz2|xz))(?:\?\S*)?)\s+"
    rf"(md5:[0-9a-f]{{32}}|sha256:[0-9a-f]{{64}}|{UNCHECKED})",
    re.IGNORECASE,
)
CONNECT_SECONDS, SILENCE_SECONDS = 4, 60


class Archive(NamedTuple):
    url: str
    checksum: str

    @property
    def name(self) -> str:
        return PurePosixPath(urlsplit(self.url).path).name


def read_manifest(path: Path) -> list[Archive]:
    """One archive a line, as `URL CHECKSUM`. Lines that start with `#` are comments."""
    archives: dict[str, Archive] = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not (match := MANIFEST_LINE.fullmatch(line.strip())):
            raise UserError(
                f"{path}:{number}: write the http(s) address of a zip or tar archive, then its "
                f"checksum as md5:HEX or sha256:HEX, or the word {UNCHECKED}."
            )
        archive = Archive(match[1], match[2].lower())
        if archives.setdefault(archive.name, archive) != archive:
            raise UserError(
                f"{path}:{number}: a second archive is called {archive.name}. "
                "Download it into another folder, with a manifest of its own."
            )
    if not archives:
        raise UserError(f"{path} lists no archive. Add a line `URL CHECKSUM` for each.")
    return list(archives.values())


def download(archive: Archive, folder: Path) -> None:
    """Unpack an archive into `folder`, fetching it into `folder/archives` unless it is there."""
    file = folder / "archives" / archive.name
    with locked(file):
        if is_unpacked(archive, folder):
            say(f"{archive.name} is already unpacked")
            return
        if archive.checksum == UNCHECKED:
            say(f"{archive.name} has no known checksum, so the archive itself isn't verified")
        if not (file.is_file() and _matches(file, archive.checksum)):
            _fetch(archive, file)
        with blaming(folder):
            names = _unpack(file, folder)
        write_text(_receipt(archive, folder), json.dumps([names, _state(archive, folder, names)]))


def is_unpacked(archive: Archive, folder: Path) -> bool:
    """Whether `download` has unpacked this very archive here, and its files are still whole."""
    if not (receipt := _receipt(archive, folder)).is_file():
        return False
    names, recorded = json.loads(receipt.read_text("utf-8"))
    return recorded == _state(archive, folder, names)


def _receipt(archive: Archive, folder: Path) -> Path:
    return folder / "archives" / f".{archive.name}.json"


def _state(archive: Archive, folder: Path, names: list[str]) -> str:
    """Changes with the manifest's line, and when an unpacked file is deleted or cut short."""
    paths = [folder / name for name in names]
    return fingerprint(archive, [path.is_file() and path.stat().st_size for path in paths])


def _matches(file: Path, checksum: str) -> bool:
    algorithm, _, digest = checksum.partition(":")
    return checksum == UNCHECKED or pooch.file_hash(str(file), algorithm) == digest


def _fetch(archive: Archive, file: Path) -> None:
    from requests import RequestException  # pooch's own transport, slow to import

    say(f"Downloading {archive.url}")
    fetch = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty(),
        chunk_size=1 << 20,
        timeout=(CONNECT_SECONDS, SILENCE_SECONDS),
    )
    with atomic(file) as temporary:
        try:
            fetch(archive.url, str(temporary), None)
        except RequestException as error:
            answer = error.response
            cause = "no connection, or it broke" if answer is None else f"HTTP {answer.status_code}"
            raise UserError(
                f"can't download {archive.url} ({cause}). Check the network and the address and "
                f"run this again, or fetch the file another way and save it as {file}."
            ) from None
        if not _matches(temporary, archive.checksum):
            raise UserError(
                f"{archive.url} doesn't have the checksum {archive.checksum}, so it was discarded. "
                "Run this again; if it happens twice, the file on the server has changed."
            )


def _unpack(file: Path, folder: Path) -> list[str]:
    """Unpack beside the archive first, so that a failure leaves `folder` as it was."""
    staging = file.with_name(f".{file.name}.unpacking")
    shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
    names = set()
    try:
        for name, content in progress(_regular_files(file), f"Unpacking {file.name}"):
            if name.startswith("/") or ".." in PurePosixPath(name).parts:
                raise UserError(
                    f"{file} holds {name!r}, which lies outside its folder. "
                    "Nothing was unpacked. Get the archive from a source that you trust."
                )
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            with (staging / name).open("wb") as target:
                shutil.copyfileobj(content, target)
            names.add(name)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(folder / name)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError):
        file.unlink()
        raise UserError(
            f"{file} is not a whole zip or tar archive, so it was discarded. "
            "Check its address and run this again."
        ) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return sorted(names)


def _regular_files(file: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Links and devices are never made, so no later member can be written through one."""
    if file.suffix.lower() == ".zip":
        with zipfile.ZipFile(file) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    with zipped.open(entry) as stream:
                        yield entry.filename, stream
        return
    with tarfile.open(file) as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield member.name, content
            elif not member.isdir():
                say(f"Left out {member.name!r}: it is a link or a device, not a file")
