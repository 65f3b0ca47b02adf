import errno
from pathlib import Path

import pytest

from aedtk.storage.files import append_text, atomic, fingerprint, locked, write_text


def test_a_failed_write_names_the_file_and_keeps_its_earlier_text(tmp_path):
    write_text(path := tmp_path / "new" / "a.txt", "é\n")
    with pytest.raises(OSError) as error, atomic(path) as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert error.value.filename == str(path)
    assert path.read_bytes() == "é\n".encode() and list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_failed_append_names_the_file():
    with pytest.raises(OSError) as error:
        append_text(Path("/dev/full"), "a line")
    assert error.value.filename == "/dev/full"


def test_a_lock_clears_only_what_killed_runs_left_of_its_own_file(tmp_path):
    for name in (".1.partial.a.txt", ".1.partial.b.txt"):
        (tmp_path / name).touch()
    with locked(tmp_path / "a.txt"):
        assert [path.name for path in tmp_path.glob(".*partial*")] == [".1.partial.b.txt"]


def test_a_fingerprint_follows_values_and_not_the_order_of_keys():
    assert fingerprint({"a": 1, "b": 2}) == fingerprint({"b": 2, "a": 1})
    assert len({fingerprint("ab", "c"), fingerprint("a", "bc"), fingerprint("c", "ab")}) == 3
