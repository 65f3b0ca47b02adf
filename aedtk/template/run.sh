#!/usr/bin/env bash
# Train and score a detector or a tagger on your own recordings: ./run.sh --corpus DIR
# Labels with times give a detector. Tags, or one folder a class, give a tagger.
#
#   --cross-validate K     Folds 1 to K, in place of one split
#   Any other option goes to aedtk prep-data: --labels FILE, --group-by REGEX, --rename OLD=NEW...
. "$(dirname "$0")/utils/recipe.sh"

heads=linear folds=eval cross_validate="" own_options=cross_validate
split=(--test 0.15) prep_options=()
other_option() {
  set -- "${1//_/-}" "${@:2}"
  case $1 in --test | --fold-table) split=() ;; esac
  case $1 in --labels | --label-map | --fold-table | --groups) set -- "$1" "$(absolute "${2-}")" ;; esac
  prep_options+=("$@")
}
start_recipe "$@"
require_numbers 2 cross_validate

if [ -n "$cross_validate" ]; then
  split=(--folds "$cross_validate")
  if [ "$folds" = eval ]; then folds=$(seq "$cross_validate"); fi
fi

if stage 1 "Prepare data"; then
  [ -n "$own_copy" ] || die "name the folder of your recordings with --corpus DIR."
  # A corpus with train/, valid/ and test/ keeps that split.
  prepare aedtk prep-data "$corpus" data ${split[@]+"${split[@]}"} \
    ${prep_options[@]+"${prep_options[@]}"}
elif [ ${#prep_options[@]} -gt 0 ]; then
  echo "Stage 1 is skipped, so these have no effect: ${prep_options[*]}" >&2
fi

if stage 2 "Plan and extract features"; then
  submit aedtk extract-feats data/all "$feats" "${settings[@]}" --nj "$nj"
fi

if stage 3 "Train"; then
  each_system aedtk train "data/{fold}/train" "data/{fold}/valid" "{system}" \
    "${compute[@]}" "${settings[@]}" "{variant}"
fi

if stage 4 "Decode"; then
  each_system aedtk decode "{system}/model.safetensors" "data/{fold}/test" "{system}" \
    "${compute[@]}"
fi

if stage 5 "Score"; then
  each_system aedtk score "data/{fold}/test" "{system}" --output "{system}/score.json"
  each_system aedtk report "data/{fold}/test" "{system}"
  write_results
fi
