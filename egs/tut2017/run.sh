#!/usr/bin/env bash
# TUT Sound Events 2017: detect six kinds of sound in street recordings.
# --corpus names the folder that holds TUT-sound-events-2017-development and -evaluation.
. "$(dirname "$0")/../../utils/recipe.sh"
heads="linear chain" folds="1 2 3 4 eval"
start_recipe "$@"

if stage 0 "Download"; then
  download "TUT Sound Events 2017 is licensed for non-commercial use only: see the terms that come with it."
fi

if stage 1 "Prepare data"; then
  run python "$recipe/local/list_corpus.py" "$corpus" data/local
  prepare aedtk prep-data "$corpus" data \
    --labels data/local/labels.tsv --fold-table data/local/folds.tsv
fi

if stage 2 "Extract features"; then
  submit aedtk extract-feats data/all "$feats" "${settings[@]}" --nj "$nj"
fi

if stage 3 "Train"; then
  # A chain that is ordered by F1 takes its order from the linear system's validation scores.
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
