"""The words with which tables say that a sound is there, is not, or may be."""

from enum import Enum
from functools import lru_cache


class Presence(Enum):
    PRESENT = "present"
    ABSENT = "absent"
    UNKNOWN = "unknown"


_WORDS = {
    Presence.PRESENT: "1 1.0 1,0 true t yes y x ok present pos positive tp truepositive correct "
    "accept accepted approved confirmed verified valid keep sure certain definite",
    Presence.ABSENT: "0 0.0 0,0 false f no n absent notpresent neg negative fp falsepositive "
    "incorrect wrong reject rejected deleted invalid",
    Presence.UNKNOWN: "-1 -1.0 ? na n/a nan unk unknown uncertain unsure notsure maybe possible "
    "probable doubtful pending unverified unchecked",
}
_MEANINGS = {word: presence for presence, words in _WORDS.items() for word in words.split()}
# These cast doubt on their row in any column, unlike `no`, `0` or `unknown`.
_DENIALS = {"absent", "notpresent", "neg", "negative", "fp", "falsepositive", "incorrect"}
_DENIALS |= {"reject", "rejected", "uncertain", "unsure", "notsure", "doubtful"}


@lru_cache(maxsize=1 << 10)
def presence_of(cell: str) -> Presence | None:
    return _MEANINGS.get(_word(cell))


def is_denial(cell: str) -> bool:
    return _word(cell) in _DENIALS


def _word(cell: str) -> str:
    return cell[:1].lower() + "".join(c for c in cell[1:30].lower() if c not in " _-")
