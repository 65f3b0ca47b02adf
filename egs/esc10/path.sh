# shellcheck shell=bash
# The environment of this recipe. To run aedtk by hand, source it in bash: . ./path.sh
root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
. "$root/bin/env.sh"
find_python "$root"
export PATH=$PATH:$root/bin
