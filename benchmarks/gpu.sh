#!/usr/bin/env bash
# All that needs a GPU: the rates of embedding and training, and the paper's networks at full size.
#
#     benchmarks/gpu.sh WORKSPACE [--set KEY=VALUE ...]
#
# The workspace needs the corpora wotr and lgl, a raster and a Wikipedia dump. Each --set goes to
# every paper-bert run. Commands, scores and times are added to WORKSPACE/gpu.log. After a stop,
# run it again: each training goes on from its last epoch.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cd "${1:?give a workspace}"
shift
export KERAS_BACKEND=${KERAS_BACKEND:-torch}
TIMEFORMAT='took %0R s'

timed() {
    printf '\n$ %s\n' "$*"
    time "$@"
}

{
    python -c 'import torch; print(torch.__version__, "on",
        torch.cuda.get_device_name() if torch.cuda.is_available() else "the CPU: no GPU was found")'
    wotr=(corpora/wotr*)
    timed python "$here/embedding.py" "${wotr[0]}" --encoder bert-base-cased --every 2
    timed python "$here/training.py" "${wotr[0]}"

    paper=(topolocate -q run --no-prefect --corpus wotr --experiment)
    higher=(--set learning_rate=0.001 --set epochs=30)
    timed python "$here/leakage.py" --corpus lgl --experiment paper-bert "${higher[@]}" "$@"
    timed "${paper[@]}" paper-bert --until embed "$@"
    for experiment in paper-bert paper-bert+geo paper-bert+wiki; do
        timed "${paper[@]}" "$experiment" "${higher[@]}" "$@"
    done
    timed "${paper[@]}" paper-bert "$@"  # the published rate, until the paper's rule stops it
    timed topolocate -q run --no-prefect --corpus lgl --experiment recogniser
} 2>&1 | tee -a gpu.log
