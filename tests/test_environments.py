"""The program under an ASCII locale, short of memory, and beside an unmatched torchaudio."""

import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from aedtk.cli import main


def test_names_that_are_not_ascii_work_under_the_c_locale(tmp_path):
    soundfile.write(tmp_path / "é.wav", np.zeros(8000), 8000)
    (tmp_path / "wav.scp").write_text("é é.wav", encoding="utf-8")
    (tmp_path / "events.tsv").write_text("é\t0\t1\tmésange", encoding="utf-8")
    command = [sys.executable, "-m", "aedtk", "score", tmp_path, tmp_path / "events.tsv"]
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    assert "mésange" in subprocess.check_output(command, env=environment, encoding="utf-8")


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_running_out_of_memory_gets_one_message(monkeypatch, library):
    monkeypatch.setattr(main, "app", lambda prog_name: __import__(library).empty(1 << 55))
    monkeypatch.setattr(main.gc, "freeze", lambda: None)
    with pytest.raises(SystemExit, match="out of memory"):
        main.main()


def test_torchaudio_imports_when_its_compiled_part_does_not_load():
    code = """
import torch
from aedtk.features.torchaudio_import import import_torchaudio

def refuse(path):
    raise OSError("libc10_cuda.so: cannot open shared object file")

torch.ops.load_library = refuse
print(*import_torchaudio().functional.melscale_fbanks(257, 0, 4000, 16, 8000).shape)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "257 16\n"
