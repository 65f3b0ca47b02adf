#!/usr/bin/env bash
# Usage: torchrun.sh PYTHON PROCESSES ARGUMENT...
# srun starts this once on each node of a job. It joins the nodes into one process group.
set -euo pipefail
python=$1 processes=$2
shift 2
nodes=$(scontrol show hostnames "$SLURM_STEP_NODELIST")
# The port follows the job and step, so that jobs that share a node don't meet.
port=$((20000 + (SLURM_JOB_ID * 97 + SLURM_STEP_ID) % 10000))
exec "$python" -m torch.distributed.run --nnodes "$SLURM_STEP_NUM_NODES" --node-rank "$SLURM_NODEID" \
  --master-addr "${nodes%%$'\n'*}" --master-port "$port" --nproc-per-node "$processes" "$@"
