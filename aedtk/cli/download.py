from pathlib import Path
from typing import Annotated

import typer


def download(
    manifest: Annotated[
        Path,
        typer.Argument(
            metavar="MANIFEST",
            help="One zip or tar archive a line: its URL, then md5:HEX, sha256:HEX or 'unchecked'.",
        ),
    ],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to unpack them.")],
) -> None:
    """Download, verify and unpack a corpus.

    The archives stay in DIR/archives, and one that you put there yourself is used.

    Example: aedtk download conf/archives.txt downloads
    """
    from aedtk.data import download as downloads

    for archive in downloads.read_manifest(manifest):
        downloads.download(archive, folder)
