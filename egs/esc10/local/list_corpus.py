"""Verify the clips of ESC-10, and list their classes and official folds."""

import hashlib
from pathlib import Path

from corpus import audio_names, cross_validation, find, run, write_tables

from aedtk.console import say
from aedtk.errors import UserError

CLIPS = "*/[1-5]-*-*.ogg"  # 001 - Dog bark/FOLD-SOURCE-TAKE.ogg
# Of the names and bytes of the 400 clips in the commit that conf/archives.txt names.
SHA256 = "edf3200dca3a093f2967f7f4ea965bc1e4e13d70cefa4cf7fc54f9495cee3b97"


def verify(clips: list[Path], corpus: Path) -> None:
    digest = hashlib.sha256()
    for clip in clips:
        digest.update(f"{clip.parent.name}/{clip.name}".encode() + clip.read_bytes())
    if digest.hexdigest() == SHA256:
        say("Verified the 400 clips of ESC-10.")
        return
    problem = f"The {len(clips)} clips in {corpus.absolute()} differ from the 400 of ESC-10."
    if corpus == Path("downloads"):
        raise UserError(f"{problem} Delete that folder and run stage 0 again.")
    say(f"{problem} Scores on them can't be compared with published ones.")


def list_corpus(corpus: Path, tables: Path) -> None:
    clips = sorted(find(corpus, CLIPS).glob(CLIPS))
    verify(clips, corpus)
    named = dict(zip(audio_names(clips, corpus), clips, strict=True))
    folds = cross_validation({name: clip.name[0] for name, clip in named.items()})
    tags = {name: [clip.parent.name.split(" - ")[-1]] for name, clip in named.items()}
    write_tables(tables, folds, tags=tags)


if __name__ == "__main__":
    run(list_corpus)
