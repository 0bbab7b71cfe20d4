#!/bin/sh
# Spreads one bake over a Slurm cluster: a job array bakes the shards, and a job that waits for them merges them.
#
#   bake.sh SHARDS PACK INPUT... [OPTION...]
#
# Every node needs the same `weir` on its path, and must see the inputs and PACK's folder. Slurm takes the jobs'
# partition, time and memory from variables such as SBATCH_PARTITION. A shard that is requeued resumes its work.
set -eu
shards=$1 pack=$2
shift 2
mkdir -p "$pack.shards"

array=$(sbatch --parsable --job-name=weir-bake --array="1-$shards" --cpus-per-task="${CPUS:-8}" --requeue \
  --output="$pack.shards/%a.log" /dev/stdin "$shards" "$pack" "$@" <<'JOB'
#!/bin/sh
shards=$1 pack=$2
shift 2
exec weir bake "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" -o "$pack.shards/$SLURM_ARRAY_TASK_ID-of-$shards.shard"
JOB
)

sbatch --job-name=weir-merge --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes \
  --cpus-per-task="${CPUS:-8}" --output="$pack.log" /dev/stdin "$shards" "$pack" <<'JOB'
#!/bin/sh
shards=$1 pack=$2
weir merge "$pack.shards"/*-of-"$shards".shard -o "$pack" && rm -r "$pack.shards"
JOB
