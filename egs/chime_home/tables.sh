#!/usr/bin/env bash
# The MFoM paper's tables by fold and by tag, and its t-SNE figure. Takes run.sh's options.
. "$(dirname "$0")/../../utils/recipe.sh"
exec "$recipe/run.sh" --config "$recipe/conf/paper.yaml" --folds "1 2 3 4 5" --seeds 3 "$@"
