"""The split that a corpus brings with it, as folders named train, valid and test."""

import re
from collections.abc import Iterable

_FOLDER = re.compile(
    r"((?P<train>train(ing)?)|(?P<valid>val(id(ate|ation)?)?)|(?P<test>test(ing)?)"
    r"|(?P<dev>dev(el(opment)?)?)|(?P<eval>eval(uation)?))([ _-]?(set|data|audio|split))?",
    re.IGNORECASE,
)


def corpus_sides(ids: Iterable[str]) -> dict[str, str]:
    """The part of each recording in such a folder. Empty if the folders aren't a split."""
    names = {id_: _split_folder(id_) for id_ in ids}
    present = set(names.values()) - {""}
    part_of = {"train": "train", "valid": "valid", "test": "test"}
    # DCASE trains on its development set; elsewhere `eval` beside `test` is for validation.
    part_of["dev"] = "valid" if "train" in present else "train"
    part_of["eval"] = "valid" if present == {"train", "eval", "test"} else "test"
    sides = {id_: part_of[name] for id_, name in names.items() if name}
    is_split = "train" in sides.values() and len(set(sides.values())) > 1
    return sides if is_split else {}


def usual_spelling(word: str) -> str:
    """`train`, `valid`, `test`, `dev` or `eval`; empty for a word that is none of these."""
    match = _FOLDER.fullmatch(word)
    return next(name for name, text in match.groupdict().items() if text) if match else ""


def _split_folder(id_: str) -> str:
    """By the outermost one, since a class may be called `train` too."""
    return next(filter(None, map(usual_spelling, id_.split("/")[:-1])), "")
