#!/usr/bin/env bash
# ESC-10: classify 400 real 5-second clips, on the five official folds.
# --corpus names the folder with one folder of clips a class.
. "$(dirname "$0")/../../utils/recipe.sh"
heads=linear folds="1 2 3 4 5"
start_recipe "$@"

if stage 0 "Download"; then
  download "ESC-10 is licensed under CC BY 3.0."
fi

if stage 1 "Prepare data"; then
  run python "$recipe/local/list_corpus.py" "$corpus" data/local
  prepare aedtk prep-data "$corpus" data \
    --labels data/local/labels.tsv --fold-table data/local/folds.tsv \
    --valid 0.1 --group-by '[1-5]-([0-9]+)-[A-Z]+$'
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
