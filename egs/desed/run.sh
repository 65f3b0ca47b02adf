#!/usr/bin/env bash
# DESED, as DCASE 2023 task 4 lays it out: learn from strong, weak and unlabelled clips at once.
# There is no download. --corpus names the folder that holds audio/, metadata/ and dcase_synth/.
. "$(dirname "$0")/../../utils/recipe.sh"
heads="linear chain" folds=eval
start_recipe "$@"

if stage 1 "Prepare data"; then
  [ -n "$own_copy" ] || die "fetch DESED with the desed package, then name it with --corpus DIR." \
    "To try aedtk with no download, run egs/demo."
  prepare python "$recipe/local/prepare.py" "$corpus" data
fi

if stage 2 "Extract features"; then
  submit aedtk extract-feats data/all "$feats" "${settings[@]}" --nj "$nj"
fi

if stage 3 "Train"; then
  each_system aedtk train "data/{fold}/train" "data/{fold}/valid" "{system}" \
    "${compute[@]}" "${settings[@]}" "{variant}" --extra data/weak --extra data/unlabelled
fi

if stage 4 "Decode"; then
  each_system aedtk decode "{system}/model.safetensors" "data/{fold}/test" "{system}" \
    "${compute[@]}" --frame-scores
fi

if stage 5 "Score"; then
  each_system aedtk score "data/{fold}/test" "{system}" --output "{system}/score.json"
  each_system aedtk report "data/{fold}/test" "{system}"
  write_results
fi
