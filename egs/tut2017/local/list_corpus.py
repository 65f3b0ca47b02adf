"""List the labels and official folds of TUT Sound Events 2017."""

from pathlib import Path

from corpus import Folds, audio_names, column, find, run, search, write_tables

from aedtk.console import say
from aedtk.data.events import Events
from aedtk.data.labels import read_labels


def list_corpus(corpus: Path, tables: Path) -> None:
    events: Events = {}

    def read_list(root: Path, name: str) -> list[str]:
        paths = dict.fromkeys(column(root / "evaluation_setup" / name, 0, "\t"))
        names = audio_names((root / path for path in paths), corpus)
        for name in set(names).difference(events):
            # meta/ has the verified labels. Those under non_verified/ are older, and never read.
            labels = read_labels(root / "meta/street" / f"{Path(name).stem}.ann")
            events[name] = [event for listed in (labels.events or {}).values() for event in listed]
        return names

    development = find(corpus, "evaluation_setup/street_fold1_train.txt")
    folds: Folds = {
        fold: {
            part: read_list(development, f"street_fold{fold}_{part}.txt")
            for part in ("train", "test")
        }
        for fold in "1234"
    }
    if evaluation := search(corpus, "evaluation_setup/street_test.txt"):
        test = read_list(evaluation, "street_test.txt")
        folds["eval"] = {"train": folds["1"]["train"], "valid": folds["1"]["test"], "test": test}
    else:
        say(f"{corpus} lacks TUT-sound-events-2017-evaluation, so there is no fold eval.")
    write_tables(tables, folds, events=dict(sorted(events.items())))


if __name__ == "__main__":
    run(list_corpus)
