"""Which recording a name in a label file means."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from aedtk.data.audio import SUFFIXES

Parts = tuple[str, ...]

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[/\\]")
_LABEL_FILE_ENDING = re.compile(
    r"[ ._-]+(labels?|label+ed|annotations?|annotated|events|detections)$"
)
# Words in folders' names that tell the kind of file, not the site or the part of a corpus.
_KIND_WORD = re.compile(
    r"labels?|annot.*|meta.*|selections?|tables?|tracks?|results?|gt|ground|truth|references?|raven"
    r"|textgrids?|txt|[ct]sv|json|jams|audio|wavs?|flac|mp3|ogg|recordings?|sounds?|clips?|data|files"
)


def has_audio_suffix(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES


def as_recording(media_file: str) -> str:
    """The name of the audio that goes with a sound or video file."""
    path = media_file.removeprefix("file://")
    return path if has_audio_suffix(path) else re.sub(r"\.\w{3,4}$", "", path)


def match_names(names: Iterable[str], ids: Iterable[str], by: str = "path") -> dict[str, str]:
    """The id that each name means. A name that fits no id, or two equally well, is absent.

    Audio suffixes, letter case, backslashes and leading folders on either side may differ. `by`
    may instead be "name", which looks at no folders, or "number", the last one in each name.
    """
    if by != "path":
        return _match_by_key(names, ids, _last_number if by == "number" else _plain_name)
    known = set(ids)
    names = list(names)
    if known.issuperset(names):
        return {name: name for name in names}
    parts_of = {id_: _parts(id_) for id_ in known}
    by_ending: dict[Parts, list[str]] = defaultdict(list)
    for id_, parts in parts_of.items():
        for start in range(len(parts)):
            by_ending[parts[start:]].append(id_)

    claims: dict[str, list[tuple[tuple[int, int], Parts, str]]] = defaultdict(list)
    for name in names:
        parts = _parts(name)
        if parts and name not in known and parts[-1:] not in by_ending:
            parts = (*parts[:-1], _LABEL_FILE_ENDING.sub("", parts[-1]))
        found = name if name in known else _best_id(name, parts, by_ending, parts_of)
        if found is not None:
            shared = _shared_ending(parts, parts_of[found])
            claims[found].append(((shared, -len(parts)), parts, name))

    matches = {}
    for id_, claimed in claims.items():
        # north/a.wav and south/a.wav are two recordings, so at most one of them is `a`.
        best = max(fit for fit, _, _ in claimed)
        winners = {parts for fit, parts, _ in claimed if fit == best}
        if len(winners) == 1:
            matches.update({name: id_ for _, parts, name in claimed if parts in winners})
    return {name: matches[name] for name in names if name in matches}


def _best_id(
    name: str, parts: Parts, by_ending: dict[Parts, list[str]], parts_of: dict[str, Parts]
) -> str | None:
    ending = next((parts[at:] for at in range(len(parts)) if parts[at:] in by_ending), None)
    if ending is None:
        return None
    ids = by_ending[ending]
    whole = [id_ for id_ in ids if parts_of[id_] == ending]
    # labels/a may mean audio/a, and so may another machine's path, but north/a.wav isn't south/a.
    if not whole and ending != parts:
        if has_audio_suffix(name) and not _ABSOLUTE.match(name):
            return None
        if not _ABSOLUTE.match(name):
            ids = [id_ for id_ in ids if _may_be_one_place(parts, parts_of[id_])]
    ids = whole or ids
    if len(ids) > 1:  # they may differ in suffix or in letter case
        spellings = (_last_part(name), _without_suffix(_last_part(name)))
        ids = [id_ for id_ in ids if _last_part(id_) in spellings]
    return ids[0] if len(ids) == 1 else None


def _may_be_one_place(one: Parts, other: Parts) -> bool:
    """Whether the folders of two files name the same site or part, if any."""

    def places(parts: Parts) -> set[str]:
        words = re.findall(r"[^\W\d_]+|\d+", " ".join(parts[:-1]))
        return {word for word in words if not _KIND_WORD.fullmatch(word)}

    return places(one) <= places(other) or places(one) >= places(other)


def _match_by_key(
    names: Iterable[str], ids: Iterable[str], key: Callable[[str], str]
) -> dict[str, str]:
    known, fits = set(ids), defaultdict(list)
    for id_ in known:
        fits[key(id_)].append(id_)
    fits.pop("", None)
    found = {name: [name] if name in known else fits.get(key(name), []) for name in names}
    claims = Counter(key(name) for name in found if name not in known)
    return {
        n: ids[0]
        for n, ids in found.items()
        if len(ids) == 1 and (n in known or claims[key(n)] == 1)
    }


def _plain_name(name: str) -> str:
    return _LABEL_FILE_ENDING.sub("", "".join(_parts(name)[-1:]))


def _last_number(name: str) -> str:
    numbers = re.findall(r"\d+", _plain_name(name))
    return (numbers[-1].lstrip("0") or "0") if numbers else ""


def _parts(name: str) -> Parts:
    plain = unicodedata.normalize("NFKC", _without_suffix(name)).casefold().replace("\\", "/")
    return tuple(part.strip() for part in plain.split("/") if part not in ("", "."))


def _without_suffix(name: str) -> str:
    return name[: name.rfind(".")] if has_audio_suffix(name) else name


def _last_part(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2]


def _shared_ending(one: Parts, other: Parts) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(one[::-1], other[::-1], strict=False)) if a != b),
        min(len(one), len(other)),
    )
