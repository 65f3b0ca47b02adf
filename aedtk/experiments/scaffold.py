"""Writing a recipe that needs nothing but the installed package."""

import shlex
import sys
from pathlib import Path

from aedtk.errors import UserError, some
from aedtk.storage.files import atomic

TEMPLATE = Path(__file__).parents[1] / "template"
# An installed package holds a copy of the repository's utils/.
UTILS_PARENT = TEMPLATE if (TEMPLATE / "utils").is_dir() else TEMPLATE.parents[1]
PATTERNS = dict.fromkeys(["utils/*.sh", "utils/*.py"], UTILS_PARENT)
PATTERNS |= dict.fromkeys(["conf/*.yaml", "README.md", "cmd.sh", "path.sh", "run.sh"], TEMPLATE)


def write_recipe(folder: Path) -> None:
    """run.sh comes last, so a folder without it is unfinished and can be written again."""
    python = shlex.quote(sys.executable)
    contents = {
        folder / file.relative_to(root): file.read_text("utf-8").replace("@PYTHON@", python)
        for pattern, root in PATTERNS.items()
        for file in root.glob(pattern)
    }
    taken = [
        str(path.relative_to(folder))
        for path, text in contents.items()
        if path.exists() and (path.name == "run.sh" or path.read_bytes() != text.encode())
    ]
    if taken:
        raise UserError(
            f"{folder} already has {some(reversed(taken), 3)}, and nothing is overwritten. "
            "Choose a new folder."
        )
    for path, text in contents.items():
        with atomic(path) as temporary:
            temporary.write_bytes(text.encode())
            if path.name == "run.sh":
                temporary.chmod(0o755)
