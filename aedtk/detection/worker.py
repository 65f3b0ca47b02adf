"""One job of a cluster: `python -m aedtk.detection.worker ORDER`."""

import json
import sys
from pathlib import Path

import torch

from aedtk.detection.detector import load_model
from aedtk.detection.groups import File, detect_groups
from aedtk.detection.journal import Journal
from aedtk.errors import UserError
from aedtk.models.runtime import choose_device, keep_freed_memory


def work(path: Path) -> None:
    order, journal = json.loads(path.read_bytes()), Journal(path.with_suffix(".journal"))
    detector = load_model(*order["models"], **order["options"])
    if detector.fingerprint() != order["fingerprint"]:
        raise UserError("The model or aedtk has changed since this job was started. Start again.")
    device = choose_device(order["ngpu"])
    if device.type == "cuda":
        device = torch.device("cuda", order["turn"] % (order["ngpu"] or torch.cuda.device_count()))
    for model in detector.models:
        model.use_device(device)
    groups = ([File(*row) for row in group] for group in order["groups"])
    left = [group for group in groups if not any(file.key in journal.places for file in group)]
    detect_groups(detector, left, journal, order["readers"])


if __name__ == "__main__":
    keep_freed_memory()
    try:
        work(Path(sys.argv[1]))
    except UserError as error:
        sys.exit(f"aedtk: {error}")
