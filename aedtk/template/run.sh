#!/usr/bin/env bash
# Train and score a detector or a tagger on your own recordings: ./run.sh --corpus DIR
# Labels with times give a detector. Tags, or one folder a class, give a tagger.
#
#   --labels FILE_OR_DIR   The labels, if they are not among the recordings
#   --group-by REGEX       Recordings in whose paths this matches the same text stay on one side
#   --cross-validate K     Folds 1 to K, in place of one split
. "$(dirname "$0")/utils/recipe.sh"
heads=linear folds=eval labels="" group_by="" cross_validate=""
own_options="labels group_by cross_validate"
start_recipe "$@"

require_numbers 2 cross_validate
split=(--test 0.15)
if [ -n "$cross_validate" ]; then
  split=(--folds "$cross_validate")
  if [ "$folds" = eval ]; then folds=$(seq "$cross_validate"); fi
fi

if stage 1 "Prepare data"; then
  [ -n "$own_copy" ] || die "name the folder of your recordings with --corpus DIR."
  # Further options, such as --rename OLD=NEW, go here: see aedtk prep-data --help.
  prepare aedtk prep-data "$corpus" data "${split[@]}" \
    ${labels:+--labels "$(absolute "$labels")"} ${group_by:+--group-by "$group_by"}
fi

if stage 2 "Extract features"; then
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
