#!/usr/bin/env bash
# Every stage on a small corpus of SYNTHETIC audio, with no download.
# With --corpus, it mixes your own isolated sounds instead: one folder a class.
. "$(dirname "$0")/../../utils/recipe.sh"
heads="linear chain" folds=eval
start_recipe "$@"
if [ -z "$own_copy" ]; then
  corpus=data/synthetic_sounds
  triggers=(--trigger bell=bark:0.8 --trigger siren=engine:0.7) # classes that depend on each other
fi

if stage 0 "Synthesise sounds. They are no recordings, so the scores say nothing of real audio"; then
  [ -n "$own_copy" ] || run python "$recipe/local/synthesise.py" "$corpus"
fi

if stage 1 "Mix soundscapes"; then
  prepare aedtk simulate "$corpus" data --count 300 --seconds 8 ${triggers[@]+"${triggers[@]}"}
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
