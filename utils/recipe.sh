# shellcheck shell=bash disable=SC2034
# What every run.sh shares: its options, its stages, and the ways to run a command.
set -euo pipefail

utils=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
recipe=$(CDPATH='' cd "$(dirname "$0")" && pwd)
. "$utils/options.sh"

# Defaults. A recipe may change them, and may name further options in own_options.
stage=0 stop_stage=5 corpus="" workdir=$recipe config=$recipe/conf/default.yaml
heads="linear chain" folds=eval seed="" seeds="" nj="" ngpu="" own_options=""
backend=local slurm_options="" nodes=1 python="" settings=()

# Everything that the tables of the classifier-chain paper compare.
chain_paper_heads="linear gru chain-no_gru chain-higher_f1 chain-lower_f1 chain-higher_freq"
chain_paper_heads+=" chain-lower_freq chain-random1 chain-random2 chain-random3 chain-random4 chain-random5"

usage() {
  sed -n '1d; /^#/!q; s/^# \{0,1\}//p' "$recipe/${0##*/}"
  cat <<EOF

Options:
  --stage N, --stop-stage N  The first and last stage to run: 0 download, 1 prep-data,
                             2 extract-feats, 3 train, 4 decode, 5 score
  --corpus DIR               A copy of the corpus that you already have
  --workdir DIR              Where data/, dump/ and exp/ go (default: the recipe's folder)
  --config FILE              Default: conf/default.yaml
  --set section.key=value    Change one key of the config. May be repeated
  --heads "WORD..."          Default: "$default_heads"
  --folds "FOLD..."          Default: "$default_folds"
  --seed N                   The training seed
  --seeds N                  Run N seeds from --seed up, each under exp/seedK/
  --nj N                     Jobs at once (default: the cores, up to 4; through Slurm, 32)
  --ngpu N                   GPUs a job; 0 for the CPU (default: one, if there is one)
  --backend local|slurm, --slurm-options "...", --nodes N   Override cmd.sh
EOF
}

# Usage: start_recipe "$@"
# Reads the options and enters the work folder. Sets $corpus (downloads, unless the user has their
# $own_copy), $feats, and the arrays `settings` (the config and its overrides) and `compute`
# (what train and decode both take).
start_recipe() {
  default_heads=$heads default_folds=$folds
  invocation=$(quoted "./${0##*/}" "$@")
  # shellcheck source=/dev/null
  . "$recipe/cmd.sh"
  parse_options "stage stop_stage corpus workdir config heads folds seed seeds nj ngpu \
    backend slurm_options nodes $own_options" "$@"
  check_options
  # shellcheck source=/dev/null
  . "$recipe/path.sh"

  own_copy=$corpus corpus=${corpus:-downloads}
  config_name=${config##*/} && config_name=${config_name%.*}
  feats=dump/$config_name/all.h5
  settings=(--config "$config" ${settings[@]+"${settings[@]}"})
  compute=(--feats "$feats" ${ngpu:+--ngpu "$ngpu"})
  if [ "$ngpu" = 0 ]; then export CUDA_VISIBLE_DEVICES=""; fi # for extract-feats too
  AEDTK_PLUGINS="${AEDTK_PLUGINS:-} $(named_modules)" && export AEDTK_PLUGINS
  workdir=$(absolute "$workdir")
  { mkdir -p "$workdir" && cd "$workdir"; } 2>/dev/null && [ -w . ] ||
    die "can't write in $workdir. Choose another folder with --workdir."
}

# The modules that the user has named as package.module:Class. Later stages may import them too.
named_modules() {
  { sed 's/#.*//' "$config" && printf '%s\n' "$heads" "${settings[@]}"; } |
    { grep -oE '[[:alnum:]_.]+:[[:alpha:]_]' || true; } | cut -d: -f1 | tr '\n' ' '
}

check_options() {
  require_numbers 0 stage stop_stage seed ngpu
  require_numbers 1 seeds nj nodes
  [ "$stage" -le 5 ] || die "there is no stage $stage. The stages go from 0 to 5."
  [ "$stage" -le "$stop_stage" ] || die "--stage $stage comes after --stop-stage $stop_stage."
  if [ -f "$(absolute "$config")" ]; then
    config=$(absolute "$config")
  elif [ -f "$recipe/$config" ]; then
    config=$recipe/$config
  else
    die "--config $config: no such file, here or in $recipe."
  fi
  if [ -n "$corpus" ]; then
    corpus=$(absolute "$corpus")
    [ -d "$corpus" ] || die "--corpus $corpus: no such folder. Check the path."
    corpus=$(cd "$corpus" && pwd)
  fi
  case $backend in
    local)
      [ "$nodes" = 1 ] || die "--nodes $nodes needs --backend slurm."
      if [ -z "$nj" ]; then
        nj=$(getconf _NPROCESSORS_ONLN)
        [ "$nj" -le 4 ] || nj=4 # more would risk running out of memory
      fi
      ;;
    slurm)
      command -v srun >/dev/null || die "Slurm's srun isn't on PATH. Use --backend local."
      : "${nj:=32}"
      ;;
    *) die "--backend takes local or slurm, not '$backend'." ;;
  esac
}

# Usage: if stage N TITLE; then ...; fi
stage() {
  [ "$stage" -le "$1" ] && [ "$1" -le "$stop_stage" ] || return 1
  current_stage=$1
  printf '\n== Stage %s: %s\n' "$1" "$2" >&2
}

# Runs a command on this machine, with a log under exp/log/.
run() { launch -- "$@"; }

# Runs a command where cmd.sh says.
submit() { launch --backend "$backend" -- "$@"; }

# Submits a command for each head, fold and seed, --nj at a time. See run_stage.py for {these}.
each_system() { launch --backend "$backend" --heads="$heads" --folds="$folds" -- "$@"; }

# Runs a command for the first head, fold and seed.
first_system() { launch --first --heads="$heads" --folds="$folds" -- "$@"; }

# Usage: download LICENCE_NOTICE
# Fetches what conf/archives.txt lists, unless --corpus names a copy.
download() {
  if [ -n "$own_copy" ]; then
    printf 'Using the copy in %s\n' "$corpus" >&2
    return
  fi
  printf '%s\n' "$1" >&2
  run aedtk download "$recipe/conf/archives.txt" downloads ||
    die "if you have a copy of the corpus, name it with --corpus DIR." \
      "To try aedtk with no download, run egs/demo."
}

# Runs the command that writes data/, and notes for RESULTS.md which corpus it read.
prepare() {
  run "$@"
  printf '%s\n' "$corpus" >"data/.corpus.$$" && mv "data/.corpus.$$" data/corpus.txt
}

# Writes exp/RESULTS.md, with the recipe's published figures if it has any.
write_results() {
  local options=(--data data --command "$invocation") published=$recipe/conf/published.tsv
  if [ -f data/corpus.txt ]; then options+=(--corpus "$(<data/corpus.txt)"); fi
  if [ -f "$published" ]; then options+=(--published "$published"); fi
  run aedtk results exp "${options[@]}"
  printf '\nThis is %s. Each system has a report.html beside its model.\n' "$PWD/exp/RESULTS.md" >&2
}

# The runner goes in the background, because bash holds signals back while a command is in front.
launch() {
  "$python" "$utils/run_stage.py" --stage "$current_stage" --config="$config_name" --nj "$nj" \
    --seed="$seed" --seeds="$seeds" --nodes "$nodes" --slurm-options="$slurm_options" "$@" &
  local runner=$! status=0
  trap 'stop "$runner" INT' INT
  trap 'stop "$runner" TERM' TERM
  wait "$runner" || status=$?
  trap - INT TERM
  return "$status"
}

stop() {
  trap '' INT TERM
  kill "$1" 2>/dev/null || true
  wait "$1" || true
  echo "Stopped. The same command goes on from here." >&2
  trap - "$2"
  kill -s "$2" $$ # ending by the signal also ends a loop that called this script
}
