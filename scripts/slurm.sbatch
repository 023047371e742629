#!/usr/bin/env bash
# Measures every GPU of a job, one task each, and then reports on them together.
#
#   sbatch --nodes=16 scripts/slurm.sbatch [FOLDER [flags for gpubench run]]
#
# The folder must be on a file system that all nodes share. GPUBENCH names the binary.
#SBATCH --job-name=gpubench
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --time=15
set -uo pipefail

gpubench=${GPUBENCH:-gpubench}
folder=${1:-gpubench-results/job-$SLURM_JOB_ID}
mkdir -p "$folder"

# A task that dies must not take the others with it: finding its GPU is the point.
srun --kill-on-bad-exit=0 --wait=0 --output="$folder/task-%t.log" "$gpubench" run -o "$folder/" "${@:2}"
measured=$?

"$gpubench" report "$folder" --html "$folder/report.html" && exit "$measured"
