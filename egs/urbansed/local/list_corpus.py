"""List the labels and the official split of URBAN-SED."""

from pathlib import Path

from corpus import audio_names, find, run, write_tables

from aedtk.data.events import Events
from aedtk.data.labels import read_labels

FOLDERS = {"train": "train", "valid": "validate", "test": "test"}


def list_corpus(corpus: Path, tables: Path) -> None:
    root = find(corpus, "annotations/validate")
    events: Events = {}
    split = {}
    for part, folder in FOLDERS.items():
        # This reads each clip's .txt, and not the .jams file that says the same.
        by_stem = read_labels(root / "annotations" / folder).events or {}
        files = (root / "audio" / folder / f"{stem}.wav" for stem in by_stem)
        split[part] = audio_names(files, corpus)
        events.update(zip(split[part], by_stem.values(), strict=True))
    write_tables(tables, {"eval": split}, events=events)


if __name__ == "__main__":
    run(list_corpus)
