# shellcheck shell=bash
# Finds the Python environment that has aedtk, for bin/aedtk, bin/test and each recipe's path.sh.

# Usage: find_python ROOT [test]
# Sets $python to the first of: an environment on PATH that has aedtk (and pytest, with `test`),
# or ROOT/.venv, which is made when it is missing or setup.cfg has changed.
# shellcheck disable=SC2034
find_python() {
  local root=$1 extra=${2:-base} program=aedtk rest=$PATH: folder base
  if [ "$extra" = test ]; then program=pytest; fi

  # The usual cases start no process, so the launcher costs a millisecond or two.
  while [ -n "$rest" ]; do
    folder=${rest%%:*} rest=${rest#*:}
    if [ "$folder/aedtk" -ef "$root/bin/aedtk" ]; then continue; fi
    if [ -x "$folder/aedtk" ] && [ -x "$folder/$program" ] && [ -x "$folder/python3" ]; then
      case $folder in /*) python=$folder/python3 ;; *) python=$PWD/$folder/python3 ;; esac
      return
    fi
  done
  python=$root/.venv/bin/python3
  local stamp=$root/.venv/installed-$extra
  if [ -x "$python" ] && [ -f "$stamp" ] && [ "$(<"$stamp")" = "$root $(<"$root/setup.cfg")" ]; then
    return
  fi

  for base in python3 python python3.14 python3.13 python3.12 python3.11; do
    # -P is new in Python 3.11, and keeps the current folder from passing for an installation.
    base=$("$base" -P -c 'import sys; print(sys.executable)' 2>/dev/null) || continue
    if "$base" -P -c "import aedtk, soxr, $program" 2>/dev/null; then # as after pip install --user
      python=$base
      return
    fi
    "$base" "$root/bin/make_venv.py" "$root" "$extra"
    return
  done
  echo "aedtk needs Python 3.11 or newer, and there is none on PATH. Install one and retry." >&2
  return 1
}
