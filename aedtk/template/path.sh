# shellcheck shell=bash
# The environment of this recipe. To run aedtk by hand, source it in bash: . ./path.sh
python=@PYTHON@ # the one that wrote this recipe
[ -x "$python" ] || python=$(command -v python3 || true)
if ! "$python" -P -c 'import aedtk' 2>/dev/null; then
  echo "path.sh: '$python' has no aedtk. Activate an environment that has it, or name one here." >&2
  return 1
fi
export PATH=$PATH:${python%/*}
