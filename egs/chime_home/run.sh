#!/usr/bin/env bash
# CHiME-Home: tag 4-second home recordings, trained with cross-entropy and then with MFoM.
# --corpus names chime_home or the folder that holds it.
. "$(dirname "$0")/../../utils/recipe.sh"
heads="linear linear-mfom linear-control" folds="1 2 3 4 5 eval"
start_recipe "$@"

if stage 0 "Download"; then
  download "CHiME-Home is licensed for non-commercial use only (CC BY-NC-SA 3.0)."
fi

if stage 1 "Prepare data"; then
  run python "$recipe/local/list_corpus.py" "$corpus" data/local
  prepare aedtk prep-data "$corpus" data \
    --labels data/local/labels.tsv --fold-table data/local/folds.tsv --group-by '([^/]*)_chunk'
fi

if stage 2 "Extract features"; then
  submit aedtk extract-feats data/all "$feats" "${settings[@]}" --nj "$nj"
fi

if stage 3 "Train"; then
  # Cross-entropy first. From its weights, -mfom goes on with MFoM and -control with cross-entropy.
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
  first_system python "$recipe/local/tsne.py" "data/{fold}/test" "{system}" exp/tsne.png
  write_results
fi
