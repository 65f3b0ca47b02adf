"""Finding the columns that say whether a row's sound is there at all."""

import re
from shlex import quote

from aedtk.data.labels.columns import Column
from aedtk.data.labels.layout import Layout
from aedtk.data.labels.presence import Presence, is_denial, presence_of
from aedtk.errors import UserError, some

# Names whose "yes" has one meaning, names that leave it open, and names of soft values.
_CLEAR_KEYS = {
    "present": re.compile(r"(is)?(present|detected|correct)|presence|truepositive"),
    "absent": re.compile(r"(is)?(absent|notpresent|negative|falsepositive|rejected|deleted)"),
    "unknown": re.compile(r"(is)?(unknown|uncertain|unsure|doubtful)"),
}
_VAGUE_KEY = re.compile(
    r"verif|valid|check|confirm|review|status|verdict|certain|sure|correct|accept|approv|presen"
    r"|occur|exclu|ignor|discard|keep|^(use|ok|good|real|true|active|include|positive|target|count)$"
)
_SOFT_KEY = re.compile(r"conf|prob|score|soft|likel|certain|agree|weight|activ|presen|^(p|value)$")


def verdict_role(column: Column, layout: Layout, place: str) -> str | None:
    """A spare column's role, if it has one of these. Where it may have, the user is asked."""
    role = next((role for role, key in _CLEAR_KEYS.items() if key.fullmatch(column.key)), None)
    is_vague = _VAGUE_KEY.search(column.key)
    if layout.label is None and not role and not is_vague:
        return None  # it may be a class's own column
    if _SOFT_KEY.search(column.key) and column.holds_shares():
        return "confidence" if layout.confidence is None else None

    words = set(column.values)
    meanings, denies = set(map(presence_of, words)), any(map(is_denial, words))
    is_clear = bool(meanings - {None}) if role else denies and None not in meanings
    if is_clear and getattr(layout, role or "present") is None:
        return role or "present"
    is_index = None in meanings and column.holds_times() and column.key != "count"
    may_deny = meanings & {Presence.ABSENT, Presence.UNKNOWN} and not is_index
    if denies or (role and words) or (is_vague and may_deny):
        name = quote(column.name or str(column.at + 1))
        raise UserError(
            f"{place}: the column {name} ({some(sorted(words), 4)}) may say that some rows are no "
            f"events. Give --column present={name} if yes marks the real ones, absent= or unknown= "
            "in place of present= if it marks the others, or --column present= alone to count "
            "every row."
        )
    return None
