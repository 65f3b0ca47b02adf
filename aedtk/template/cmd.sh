# shellcheck shell=bash disable=SC2034
# Where feature extraction, training, decoding and scoring run.
backend=local    # or slurm
slurm_options="" # for srun, such as "--partition gpu --cpus-per-task 4 --time 8:00:00"
nodes=1          # Slurm nodes for each training job
