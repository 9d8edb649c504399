#!/usr/bin/env bash
# Usage: benchmarks/papers.sh DATA OUT
# Every system of both papers on fold 1, narrow and brief, then two more seeds of one of them.
set -euo pipefail
small=(--data "$1" --out "$2" --fold 1 --set model.width=0.125 --set train.batch_size=8
    --set 'stages.*.steps=1500' --set 'stages.reassembly*.steps=150')

seld-tf crossval "${small[@]}" --seed 11 --seed 12 two_stage
cp "$2/table.md" "$2/seeds.md"
seld-tf crossval "${small[@]}" mixup_paper trellis_paper
