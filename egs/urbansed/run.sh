#!/usr/bin/env bash
# URBAN-SED 2.0: detect ten kinds of urban sound in 10,000 mixed soundscapes.
# --corpus names URBAN-SED_v2.0.0 or the folder that holds it.
. "$(dirname "$0")/../../utils/recipe.sh"
heads="linear chain" folds=eval
start_recipe "$@"

if stage 0 "Download"; then
  download "URBAN-SED is licensed under CC BY 4.0."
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
