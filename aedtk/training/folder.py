"""A system's folder: what training writes there, and what it moves aside."""

import json
import shutil
import zlib
from pathlib import Path
from typing import Any

from aedtk.config_file import config_yaml
from aedtk.console import say
from aedtk.errors import UserError
from aedtk.files import write_text
from aedtk.models.model import Model

# What follows from a model, in the order that it is moved aside before the model itself.
PRODUCTS = (
    *("score.json", "report.html", "events.tsv", "tags.tsv", "tag_scores.tsv", "scores"),
    *("history.json", "train.log", "config.yaml"),
)


class SystemFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / "model.safetensors"
        self.checkpoint = path / "checkpoint.safetensors"

    def finished_fingerprint(self) -> str | None:
        """The fingerprint of the data and settings of the model that is here, if there is one."""
        if not self.model.exists():
            return None
        try:
            return Model.fingerprint_of(self.model)
        except UserError:
            return f"unreadable_{zlib.crc32(self.model.read_bytes()):08x}"

    def move_aside(self, fingerprint: str) -> None:
        """Keep a model of other data or settings, with its results, under previous/."""
        target = self.path / "previous" / fingerprint
        target.mkdir(parents=True, exist_ok=True)
        for name in (*PRODUCTS, self.model.name):
            if (self.path / name).exists():
                shutil.rmtree(target / name, ignore_errors=True)
                (self.path / name).replace(target / name)
        say(f"The data or settings have changed. The earlier model is now in {target}")

    def log(self, line: str) -> None:
        say(line)
        with (self.path / "train.log").open("a", encoding="utf-8") as file:
            file.write(line + "\n")

    def finish(self, model: Model, history: list[dict[str, Any]]) -> None:
        """The model comes last, because it marks the system as finished."""
        config, text = self.path / "config.yaml", config_yaml(model.network.config)
        if config.exists() and config.read_bytes() != text.encode():  # it may be the user's own
            kept = config.with_name(f"config.{zlib.crc32(config.read_bytes()):08x}.yaml")
            self.log(f"The earlier {config} is kept as {config.replace(kept).name}")
        write_text(config, text)
        write_text(self.path / "history.json", json.dumps(history, indent=1) + "\n")
        model.save(self.model)
        self.log(f"Wrote {self.model}")
