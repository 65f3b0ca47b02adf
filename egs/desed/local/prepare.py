"""Write DESED's sets as data directories. One call of prep-data takes only one kind of labels."""

from dataclasses import replace
from pathlib import Path

from corpus import find, run

from aedtk.console import say
from aedtk.data.datadir import DataDir, write_datadir
from aedtk.data.labels import LabelOptions
from aedtk.data.prepare import prepare
from aedtk.data.summary import print_summary

# Each set's audio and labels. The corpus calls its test set "validation": nothing is tuned on it.
SETS = {
    "synthetic_train": (
        "dcase_synth/audio/train/synthetic21_train/soundscapes",
        "dcase_synth/metadata/train/synthetic21_train/soundscapes.tsv",
    ),
    "synthetic_valid": (
        "dcase_synth/audio/validation/synthetic21_validation/soundscapes",
        "dcase_synth/metadata/validation/synthetic21_validation/soundscapes.tsv",
    ),
    "test": ("audio/validation/validation", "metadata/validation/validation.tsv"),
    "weak": ("audio/train/weak", "metadata/train/weak.tsv"),
    "unlabelled": ("audio/train/unlabel_in_domain", None),
    "real_strong": ("audio/train/strong_label_real", "metadata/train/audioset_strong.tsv"),
}


def read_set(root: Path, name: str, data_dir: Path) -> DataDir:
    """Ids start with the set's name, because the synthetic sets both number their clips from 0."""
    audio, labels = SETS[name]
    say(f"Reading {name} from {root / audio}")
    options = LabelOptions(paths=[root / labels]) if labels else LabelOptions(unlabelled=True)
    data = prepare(root / audio, data_dir, options, skip_missing=True, skip_broken=True)
    tables = {key: getattr(data, key) for key in ("audio", "durations", "events", "tags")}
    renamed = {
        key: table and {f"{name}/{id_}": value for id_, value in table.items()}
        for key, table in tables.items()
    }
    return replace(data, **renamed)


def without_test_clips(data: DataDir, test: DataDir) -> DataDir:
    """Real clips are named after their video and time, so the same name is the same clip."""
    tested = {file.name for file in test.audio.values()}
    kept = [id_ for id_, file in data.audio.items() if file.name not in tested]
    if len(kept) < len(data.audio):
        say(f"Left out {len(data.audio) - len(kept)} training clips that are in the test set too.")
    return data.subset(kept, data.path)


def join(sets: list[DataDir]) -> DataDir:
    """The sets' recordings, with their events if they all have them."""
    audio = {id_: file for data in sets for id_, file in data.audio.items()}
    durations = {id_: seconds for data in sets for id_, seconds in data.durations.items()}
    events = {id_: listed for data in sets for id_, listed in (data.events or {}).items()}
    return DataDir(
        sets[0].path, audio, durations, [], events if len(events) == len(audio) else None
    )


def prepare_desed(corpus: Path, data_dir: Path) -> None:
    root = find(corpus, "metadata/validation/validation.tsv")
    names = [name for name in SETS if name != "real_strong" or (root / SETS[name][0]).exists()]
    sets = {name: read_set(root, name, data_dir) for name in names}
    for name in {"weak", "unlabelled", "real_strong"}.intersection(sets):
        sets[name] = without_test_clips(sets[name], sets["test"])
    classes = sorted({label for data in sets.values() for label in data.classes})
    folders = {
        "all": join(list(sets.values())),
        "eval/train": join([sets[n] for n in ("synthetic_train", "real_strong") if n in sets]),
        "eval/valid": sets["synthetic_valid"],
        "eval/test": sets["test"],
        "weak": sets["weak"],
        "unlabelled": sets["unlabelled"],
    }
    for folder, data in folders.items():
        labelled = data.events is not None or data.tags is not None
        data = replace(data, classes=classes if labelled else []).subset(
            data.audio, data_dir / folder
        )
        write_datadir(data, data_dir)
        print_summary(data, {})


if __name__ == "__main__":
    run(prepare_desed)
