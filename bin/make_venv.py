"""Install aedtk into ROOT/.venv. Run by env.sh as `make_venv.py ROOT base|test`."""

import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path

STARTED = time.monotonic()


def run_quietly(command: tuple[str | Path, ...], log: Path, lock: int) -> bool:
    """The command's output goes to the log. A terminal shows the time and its latest line."""
    with log.open("wb") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, pass_fds=[lock])
    while True:
        try:
            status = process.wait(0.5)
            break
        except subprocess.TimeoutExpired:
            minutes, seconds = divmod(round(time.monotonic() - STARTED), 60)
            show_progress(f"{minutes}:{seconds:02} {last_lines(log, 1).strip()}")
    show_progress("")
    if status < 0:
        raise KeyboardInterrupt
    return status == 0


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
        print(f"\r{text[:width]:{width}}\r", end="", file=sys.stderr, flush=True)


def last_lines(log: Path, count: int) -> str:
    return "\n".join(log.read_text("utf-8", "replace").splitlines()[-count:])


def make_venv(root: Path, extra: str) -> None:
    venv, log = root / ".venv", root / ".venv.log"
    python, unfinished = venv / "bin/python3", venv / "unfinished"
    wanted = f"{root} {(root / 'setup.cfg').read_text('utf-8')}"
    stamp = venv / f"installed-{extra}"
    with (root / ".venv.lock").open("w") as lock:

        def succeeds(*command: str | Path) -> bool:
            # The child shares the lock, in case it outlives this process.
            return run_quietly(command, log, lock.fileno())

        def install(extras: str) -> bool:
            return succeeds(python, "-m", "pip", "install", "--editable", f"{root}{extras}")

        print(f"Setting up {venv}. This takes a few minutes, once.", file=sys.stderr)
        fcntl.flock(lock, fcntl.LOCK_EX)
        if python.exists() and stamp.is_file() and stamp.read_text("utf-8") == wanted:
            return  # another run did it while this one waited
        # An interrupted pip can leave half a package that it later takes for a whole one.
        sound = python.exists() and (venv / "installed-base").exists() and not unfinished.exists()
        if not sound and not succeeds(sys.executable, "-m", "venv", "--clear", venv):
            print(last_lines(log, 12), file=sys.stderr)
            sys.exit(f"Can't make {venv}. On Debian and Ubuntu, install python3-venv.")
        unfinished.touch()
        installed = install("[test]" if extra == "test" else "")
        if installed and extra == "test" and not install("[oracle]"):
            print("sed_scores_eval needs a compiler. Tests against it will skip.", file=sys.stderr)
        unfinished.unlink()
        if not installed:
            print(last_lines(log, 12), file=sys.stderr)
            sys.exit(f"pip couldn't fill {venv}. Mend the cause, above or in {log}, and try again.")
        for name in ("base", extra):
            (venv / f"installed-{name}").write_text(wanted, "utf-8")


if __name__ == "__main__":
    try:
        make_venv(Path(sys.argv[1]), sys.argv[2])
    except KeyboardInterrupt:
        sys.exit("Interrupted. The next run starts the set-up again.")
    except OSError as error:
        sys.exit(f"{error}. Make the checkout writable, or install aedtk in your own environment.")
