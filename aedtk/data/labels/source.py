"""A label file while it is being read."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from shlex import quote

from aedtk.data.labels.options import LabelOptions
from aedtk.data.problems import Problems
from aedtk.data.tables import EncodingError, decode, read_bytes, split_lines
from aedtk.errors import UserError, some

# What parsers and look-ups raise. A SyntaxError is XML's.
_SIGNS_OF_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    SyntaxError,
    RecursionError,
)


class NoLabelsError(UserError):
    """The file can be read, but nothing in it looks like labels."""


@dataclass
class Source:
    path: Path
    options: LabelOptions
    audio: Mapping[str, Path] = field(default_factory=dict)  # the recordings, where they are known
    is_named: bool = True  # after its recording, for all that is known

    # What readers find out.
    holds_detections: bool = False  # so that a low confidence is no soft label
    tiers: set[str] = field(default_factory=set)
    problems: Problems = field(default_factory=Problems)
    remarks: list[str] = field(default_factory=list)
    _last_reported: tuple[int, str] | None = None

    @cached_property
    def content(self) -> bytes:
        return read_bytes(self.path)

    @cached_property
    def text(self) -> str:
        try:
            text, assumed = decode(self.path, self.content, self.options.encoding)
        except EncodingError:
            raise UserError(
                f"{self.path} is not UTF-8, and its encoding is in doubt. Save it as UTF-8, or "
                "name it with --encoding: cp932 (Japanese), gbk or big5 (Chinese), cp949 (Korean), "
                "cp1251 (Cyrillic), cp1250 (Central European), cp1252 (Western), mac_roman."
            ) from None
        if assumed:
            line = next(line for line in text.split("\n") if not line.isascii())
            self.remarks.append(
                f"{self.path} is read as Windows-1252: {' '.join(line.split())[-60:]!r}. "
                "If letters are wrong, give --encoding, such as cp1250."
            )
        return text

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.path, self.text)

    def report(self, line: int, problem: str) -> None:
        if (line, problem) != self._last_reported:  # a row may give an entry for each class
            self.problems.add(f"{self.path}:{line}: {problem}")
        self._last_reported = line, problem

    def choose(self, filled: Iterable[str], kind: str = "tier") -> list[str]:
        """Which of the tiers or sheets with labels to read. One may hold notes, or be a draft."""
        names, wanted = list(dict.fromkeys(filled)), self.options.tiers
        self.tiers.update(names)
        if len(names) > 1 and not wanted:
            option = "--sheet" if kind == "sheet" else "--tier"
            raise UserError(
                f"{self.path} has several {kind}s: {some(names, 20)}. Choose with {option} "
                f"{quote(names[0])}, which may repeat, or read them all with {option} '*'."
            )
        return [name for name in names if not wanted or any(is_tier(name, w) for w in wanted)]

    @contextmanager
    def parsing(self, format: str, *errors: type[Exception]) -> Iterator[None]:
        """A file that has a format's signature but not its structure is damaged."""
        errors += _SIGNS_OF_DAMAGE
        try:
            yield
        except errors:
            raise UserError(
                f"{self.path} can't be read as {format}. "
                "Save it again from the program that made it, or export it as a table."
            ) from None


def is_tier(name: str, wanted: str) -> bool:
    return name == wanted or fnmatchcase(name.casefold(), wanted.casefold())
