"""A strongly labelled, split data directory of soundscapes, from one folder a class of sounds."""

import hashlib
import re
from collections import defaultdict
from functools import lru_cache, partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from aedtk.console import progress
from aedtk.data.audio import read_audio
from aedtk.data.datadir import DataDir
from aedtk.data.events import Events
from aedtk.data.folds import write_folds
from aedtk.data.groups import groups_by_pattern, with_found_groups
from aedtk.data.labels import LabelOptions
from aedtk.data.prepare import prepare
from aedtk.data.soundscape import Mixing, arrange, load_sound, mix
from aedtk.data.splits import Folds, part_shares, single_split
from aedtk.data.tables import to_cell
from aedtk.errors import UserError, some
from aedtk.storage.files import atomic, locked, write_text

CACHED_SAMPLES = 1 << 27

_SOUNDSCAPE = re.compile(r"(\.\d+\.partial\.)?(train|valid|test)_\d+\.[0-9a-f]{8}\.wav")


class Stretch(NamedTuple):
    """The part of a background recording, in seconds, that one side of the split may use."""

    path: Path
    start: float
    stop: float


def simulate(
    sounds_dir: Path,
    data_dir: Path,
    count: int,
    mixing: Mixing,
    backgrounds_dir: Path | None = None,
    valid: float = 0.15,
    test: float = 0.15,
    group_by: str | None = None,
    seed: int = 0,
) -> tuple[DataDir, Folds]:
    """Write `count` soundscapes, `sources.tsv`, `all/` and `eval/PART/` under `data_dir`."""
    for folder in filter(None, (sounds_dir, backgrounds_dir)):
        if data_dir.resolve().is_relative_to(folder.resolve()):
            raise UserError(f"{data_dir} is inside {folder}. Choose a folder outside it.")
    sounds = prepare(sounds_dir, options=LabelOptions(folders=True))
    if group_by:
        sounds.groups = groups_by_pattern(group_by, sounds)
    sounds = with_found_groups(sounds)
    _check(mixing, sounds.classes)
    shares = part_shares(valid, test)
    sizes = {part: max(round(count * share), 1) for part, share in shares.items()}
    sizes["train"] += count - sum(sizes.values())
    if sizes["train"] < 1:
        raise UserError(f"--count {count} leaves no soundscape to train on. Ask for more.")
    sides = single_split(sounds, valid, test, seed)["eval"]
    backgrounds = _split_backgrounds(backgrounds_dir, valid, test, seed) if backgrounds_dir else {}
    cached = max(int(CACHED_SAMPLES / (mixing.seconds * mixing.rate)), 8)
    load = lru_cache(cached)(partial(load_sound, mixing=mixing))

    audio: dict[str, Path] = {}
    events: Events = {}
    members = {part: [f"{part}_{n:05d}" for n in range(size)] for part, size in sizes.items()}
    table = ["filename\tonset\tevent_label\tsnr\tsource\n"]
    with locked(data_dir / "sources.tsv"):
        for side, (part, ids) in enumerate(members.items()):
            sources = _by_class(sides[part])
            for number, id_ in enumerate(progress(ids, f"Mixing {part}")):
                rng = np.random.default_rng([seed, side, number])
                placed = arrange(sources, load, mixing, rng)
                background = _background(backgrounds.get(part), mixing, rng)
                samples, events[id_] = mix(placed, background, load, mixing.rate)
                audio[id_] = _write_audio(data_dir / "audio", id_, samples, mixing.rate)
                for label, source, start, snr in placed:
                    name = to_cell(source.relative_to(sounds_dir).as_posix())
                    table.append(
                        f"{id_}\t{start / mixing.rate:.3f}\t{to_cell(label)}\t{snr}\t{name}\n"
                    )
        durations = dict.fromkeys(audio, round(mixing.seconds * mixing.rate) / mixing.rate)
        data = DataDir(data_dir, audio, durations, sounds.classes, events).subset(audio, data_dir)
        fold = {part: data.subset(ids, data_dir) for part, ids in members.items()}
        write_folds(data, {"eval": fold})
        write_text(data_dir / "sources.tsv", "".join(table))
        for path in set((data_dir / "audio").iterdir()).difference(audio.values()):
            if _SOUNDSCAPE.fullmatch(path.name):
                path.unlink()
    return data, {"eval": fold}


def _check(mixing: Mixing, classes: list[str]) -> None:
    if not 0 <= mixing.sounds[0] <= mixing.sounds[1] <= 10_000:
        raise UserError("--sounds needs the fewest and then the most, from 0 to 10000.")
    if not -60 <= mixing.snr[0] <= mixing.snr[1] <= 120:
        raise UserError("--snr needs the lowest and then the highest, from -60 to 120 dB.")
    for trigger in mixing.triggers:
        for label in {trigger.cause, trigger.effect}.difference(classes):
            raise UserError(f"--trigger: {label} is not one of the classes: {some(classes, 30)}.")
        if mixing.polyphony < 2 or trigger.cause == trigger.effect:
            raise UserError("--trigger overlaps two classes. Name two, with --polyphony 2 or more.")


def _by_class(sounds: DataDir) -> dict[str, list[Path]]:
    sources = defaultdict(list)
    for id_ in sounds.audio:
        for label in sounds.classes_in(id_):
            sources[label].append(sounds.audio[id_])
    return dict(sorted(sources.items()))


def _split_backgrounds(
    folder: Path, valid: float, test: float, seed: int
) -> dict[str, list[Stretch]]:
    """Whole recordings for each side or, with too few of them, a stretch of each recording."""
    data = prepare(folder, options=LabelOptions(unlabelled=True))
    shares = part_shares(valid, test)
    if len(data.audio) >= len(shares):
        return {
            part: [Stretch(data.audio[id_], 0, data.durations[id_]) for id_ in side.audio]
            for part, side in single_split(data, valid, test, seed)["eval"].items()
        }
    edges = np.cumsum([0, *shares.values()]).tolist()
    return {
        part: [
            Stretch(data.audio[i], edges[n] * s, edges[n + 1] * s)
            for i, s in data.durations.items()
        ]
        for n, part in enumerate(shares)
    }


def _background(
    stretches: list[Stretch] | None, mixing: Mixing, rng: np.random.Generator
) -> np.ndarray:
    length = round(mixing.seconds * mixing.rate)
    if not stretches:
        return rng.standard_normal(length, np.float32)
    path, first, last = stretches[rng.integers(len(stretches))]
    start = rng.uniform(first, max(first, last - mixing.seconds))
    samples = read_audio(path, mixing.rate, start, min(start + mixing.seconds, last))
    return np.resize(samples, length)  # repeats a short one


def _write_audio(folder: Path, id_: str, samples: np.ndarray, rate: int) -> Path:
    """A file is named after its content, so earlier labels never point at later audio."""
    encoded = BytesIO()
    soundfile.write(encoded, np.rint(samples * 32767).astype(np.int16), rate, format="WAV")
    content = encoded.getvalue()
    path = folder / f"{id_}.{hashlib.sha256(content).hexdigest()[:8]}.wav"
    if not path.exists() or path.read_bytes() != content:
        with atomic(path) as temporary:
            temporary.write_bytes(content)
    return path
