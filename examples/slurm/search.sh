#!/bin/bash
# Screens every tree in POPULATION as a job array, then spends one round on the best.
#
#   search.sh STATE POPULATION RESULTS [options for both sbatch and srun, such as --time=30]
#
# Every node must see the three folders, this script's folder, the baseline and
# `improvement-runner` at the same paths. RESULTS must be new. The exit status is evaluate's.
# The nodes need the same user, architecture, Python minor version and programs. Slurm's
# --exclusive keeps other users away. A round that is cancelled is spent; a lost screen is not.
#
# `screen` only reads the state directory. `evaluate` needs an flock that excludes other hosts and
# ends with its holder, atomic renames, an fsync that reaches the server, and to see new files at once:
#
#   NFS     keep the default locking, never nolock or local_lock, and add lookupcache=positive,
#           or a node can miss a new round for 60 seconds; see nfs(5)
#   Lustre  mount with flock, not localflock or noflock; see mount.lustre(8)
#   SMB     is unsuitable, as its locks are local or else mandatory; see flock(2)
#
# The runner cannot tell that locks are only local. To test a mount, run `flock /shared/probe
# sleep 60` on one node. Meanwhile `flock --nonblock /shared/probe true` must fail on another.
# If it succeeds, run every `evaluate` on one node, with --nodelist.
set -euo pipefail
shopt -s nullglob

if (($# < 3)); then
    echo "usage: $0 STATE POPULATION RESULTS [Slurm options]" >&2
    exit 2
fi
state=$(realpath -e "$1") population=$(realpath -e "$2") results=$(realpath "$3")
shift 3
here=$(dirname "$(realpath "$0")")
trees=("$population"/*/)
if ((${#trees[@]} == 0)); then
    echo "$population holds no trees; give it one folder a candidate" >&2
    exit 2
fi
mkdir "$results"
printf '%s\n' "${trees[@]}" >"$results/trees"

# Workspaces go under TMPDIR, which must be on each node's own disk.
export TMPDIR=${NODE_SCRATCH:-/tmp}

# A task that is cancelled or runs out of time costs nothing: its tree is just not ranked.
sbatch --wait --array="1-${#trees[@]}" --output="$results/%a.log" "$@" \
    "$here/screen.sbatch" "$state" "$results" >&2 || echo "some screens did not finish" >&2

best=$(python3 "$here/best.py" "$results")

# One task on one node, so that both samples of every pair meet the same hardware.
srun --job-name=confirm --nodes=1 --ntasks=1 "$@" \
    improvement-runner evaluate --state "$state" --candidate "$best" --note "$(basename "$best")"
