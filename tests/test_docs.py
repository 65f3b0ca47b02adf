"""The manual's commands and snippets run as they stand, and its defaults and links are true."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from typer.testing import CliRunner

import aedtk
from aedtk.cli.main import COMMANDS, app
from aedtk.config.loading import load_config
from aedtk.config.schema import DEFAULTS, DERIVED
from aedtk.data.datadir import read_datadir

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("egs/*/README.md")])


def text_of(page):
    return (ROOT / "docs" / page).read_text("utf-8")


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def run_line(line):
    """aedtk runs in this process, which has torch loaded, and a script in a process of its own."""
    program, *arguments = shlex.split(line)
    if program == "aedtk":
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return
    path = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "OMP_NUM_THREADS": "1"}
    result = subprocess.run([program, *arguments], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def copy_audio(data, folder):
    Path(folder).mkdir()
    for path in data.audio.values():
        shutil.copy(path, folder)


def test_own_data_goes_from_audacity_labels_to_detections_that_read_back(
    toy, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    labelled, new = toy.read("train"), toy.read("test")
    copy_audio(labelled, "recordings")
    copy_audio(new, "new_recordings")
    for name, events in labelled.events.items():
        lines = [f"{e.onset:.6f}\t{e.offset:.6f}\t{e.label}\n" for e in events]
        Path("recordings", f"{name}.txt").write_text("".join(lines))

    quick_start, _, several_sets = code_blocks("own-data.md", "sh")
    first, *others = quick_start.splitlines()
    assert len(others) <= 3
    run_line(first)
    small = (toy.root / "small.yaml").read_text().replace("epochs: 2,", "epochs: 15,")
    Path("birds/conf/default.yaml").write_text(small)  # the defaults would take minutes
    for line in others:
        run_line(line)

    detector = aedtk.load_model("birds/exp/default_linear/eval")
    read_back, right = read_datadir(Path("checked")).events, 0
    assert set(read_back) == set(new.audio)
    for name, path in new.audio.items():
        assert [e[:3] for e in read_back[name]] == [e[:3] for e in detector.detect(path)]
        right += {e.label for e in read_back[name]} == new.classes_in(name)
    assert right > len(new.audio) / 2

    Path("clips").mkdir()
    copy_audio(toy.read("valid"), "clips/audio")
    shutil.copy(toy.data("valid_tagged") / "tags.tsv", "clips")
    copy_audio(new, "archive")
    shutil.copy(toy.root / "small.yaml", "birds/conf/default.yaml")
    for line in several_sets.replace("\\\n", "").splitlines():
        run_line(line)
    assert aedtk.load_model("mixed").classes == detector.classes


def test_the_python_and_onnx_snippets_print_the_events(
    toy, toy_detector, tmp_path, monkeypatch, capsys
):
    pytest.importorskip("onnxruntime")
    monkeypatch.chdir(tmp_path)
    test = toy.read("test")
    shutil.copy(test.audio[max(test.events, key=lambda name: len(test.events[name]))], "street.wav")
    shutil.copy(toy_detector / "model.safetensors", ".")
    run_line("aedtk export model.safetensors detector.onnx")

    def printed_by(snippet):
        exec(snippet.replace('"dog"', '"low"'), {})
        rows = map(str.split, capsys.readouterr().out.splitlines())
        return sorted((round(float(a), 6), round(float(b), 6), label) for a, b, label, _ in rows)

    def events(**options):
        return [e[:3] for e in aedtk.load_model(toy_detector, **options).detect("street.wav")]

    api, onnx = code_blocks("detect.md", "python")
    assert printed_by(api) == events(threshold={"low": 0.7}, min_duration=0.1) != []
    assert printed_by(onnx) == events() != []


def test_configuration_lists_every_key_with_its_default():
    rows = re.findall(r"^\| `(\w+\.\w+)` \| `([^`]+)` \| ", text_of("configuration.md"), re.M)
    assert sorted(key for key, _ in rows) == sorted(DEFAULTS)
    for key, value in rows:
        assert load_config(None, [f"{key}={value}"]) == (
            {} if key in DERIVED else {key: DEFAULTS[key]}
        )


def test_commands_lists_every_command():
    listed = re.findall(r"^\| \[`([\w-]+)`\]", text_of("commands.md"), re.MULTILINE)
    assert listed == [name.replace("_", "-") for name in COMMANDS]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_relative_links_lead_to_a_file_and_a_heading():
    links = [
        (page, file, anchor)
        for page in PAGES
        for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
    ]
    broken = []
    for page, file, anchor in links:
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.relative_to(ROOT)}: {file}#{anchor}")
    assert links
    assert not broken, "\n".join(broken)
