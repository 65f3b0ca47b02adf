"""A system's folder: what training writes there, and what it moves aside."""

import json
import zlib
from pathlib import Path
from typing import Any

from aedtk.config.loading import Config, config_yaml, plan_yaml
from aedtk.console import say
from aedtk.detection import stored_scores
from aedtk.detection.decode import OUTPUTS
from aedtk.errors import UserError
from aedtk.models.model import Model
from aedtk.scoring.identity import SETTINGS_FILE
from aedtk.storage.files import append_text, copy_file, fingerprint, remove_leftovers, write_text
from aedtk.storage.folders import folder_for
from aedtk.storage.written import Written
from aedtk.training.checkpoint import fingerprint_of

PLAN, CURVES = "plan.yaml", "tensorboard"
# What follows from a model, in the order that it is moved aside before the model itself.
PRODUCTS = (
    "score.json",
    "report.html",
    *OUTPUTS,
    "history.json",
    "train.log",
    CURVES,
    PLAN,
    stored_scores.NAME,
)


class SystemFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / "model.safetensors"
        self.config = path / "config.yaml"
        self.checkpoint = path / "checkpoint.safetensors"

    def finished_fingerprint(self) -> str | None:
        """The fingerprint of the data and settings of the model that is here, if there is one."""
        if not self.model.exists():
            return None
        try:
            return Model.fingerprint_of(self.model)
        except UserError:
            return f"unreadable_{zlib.crc32(self.model.read_bytes()):08x}"

    def move_aside(self, name: str) -> None:
        """Keep a model of other data or settings, with its results, under previous/."""
        paths = [*(self.path / product for product in PRODUCTS), self.model]
        present = [path for path in paths if path.exists()]
        target = folder_for(present, self.path / "previous" / name)
        if self.config.exists():  # it may be this run's --config, which a rerun must find
            copy_file(self.config, target / self.config.name)
        for path in present:
            path.replace(target / path.name)
        say(f"The data or settings have changed. The earlier model is now in {target}")

    def keep_other_checkpoint(self, wanted: str) -> None:
        """Move an unfinished run of other data or settings under previous/."""
        if self.checkpoint.exists() and (found := fingerprint_of(self.checkpoint)) != wanted:
            target = folder_for([self.checkpoint], self.path / "previous" / found)
            self.checkpoint.replace(target / self.checkpoint.name)
            say(f"The checkpoint is of other data or settings. It is now in {target}")

    def log(self, line: str) -> None:
        say(line)
        append_text(self.path / "train.log", line + "\n")

    def finish(self, model: Model, history: list[dict[str, Any]]) -> None:
        """The model comes last, because it marks the system as finished."""
        plan = model.network.plan
        files = {
            self.config: config_yaml(plan).encode(),
            self.path / PLAN: plan_yaml(plan).encode(),
        }
        Written(self.path / ".train.written").replace(files, backup=_backup_name)
        remove_leftovers(self.path, ["history.json"])
        write_text(self.path / "history.json", json.dumps(history, indent=1) + "\n")
        model.save(self.model)
        self.log(f"Wrote {self.model}")

    def note_settings(self, given: Config) -> None:
        """Record what a system's folds and seeds share: the config before `auto` is filled."""
        path = self.path / SETTINGS_FILE
        shared = given.keys() - {"train.seed", "train.tensorboard"}
        digest = fingerprint({key: given[key] for key in shared})
        if not path.exists() or path.read_bytes() != digest.encode():
            remove_leftovers(self.path, [path.name])
            write_text(path, digest)


def _backup_name(path: Path) -> Path:
    return path.with_stem(f"{path.stem}.{zlib.crc32(path.read_bytes()):08x}")
