#!/usr/bin/env bash
# What cheaper labels cost. Trains on full labels (fold eval), on clip tags alone (tags), on strong
# labels for 5% of the clips (few), and on those with the rest as weak and unlabelled data (mixed).
. "$(dirname "$0")/../../utils/recipe.sh"
start_recipe "$@"
(cd "$OLDPWD" && exec "$recipe/run.sh" "$@") # where the options' paths start

if stage 1 "Make the sets with cheaper labels"; then
  run python "$recipe/local/cheapen_labels.py" data
fi

train=(aedtk train "data/{fold}/train" "data/{fold}/valid" "{system}" "${compute[@]}"
  "${settings[@]}" "{variant}" --set model.task=detection)
if stage 3 "Train"; then
  folds="tags few" each_system "${train[@]}"
  folds=mixed each_system "${train[@]}" --extra data/mixed/weak --extra data/mixed/unlabelled
fi

folds="tags few mixed"
if stage 4 "Decode"; then
  each_system aedtk decode "{system}/model.safetensors" "data/{fold}/test" "{system}" \
    "${compute[@]}"
fi

if stage 5 "Score"; then
  each_system aedtk score "data/{fold}/test" "{system}" --output "{system}/score.json"
  each_system aedtk report "data/{fold}/test" "{system}"
  write_results
fi
