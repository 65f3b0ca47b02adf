#!/usr/bin/env bash
# The classifier-chain paper's tables by head, by order and by class. Takes run.sh's options.
. "$(dirname "$0")/../../utils/recipe.sh"
exec "$recipe/run.sh" --config "$recipe/conf/paper.yaml" --heads "$chain_paper_heads" --seeds 3 "$@"
