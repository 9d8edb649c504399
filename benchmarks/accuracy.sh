#!/usr/bin/env bash
# Usage: benchmarks/accuracy.sh DATA OUT
# Trains both compact presets for ten minutes on fold 1, and scores each run and its TFLite files.
set -euo pipefail
data=$1 out=$2

seld-tf build --data "$data" --out "$out/records"
for preset in compact_foa compact_stream; do
    home=$out/$preset
    seld-tf train --config $preset --records "$out/records" --out "$home/run" --minutes 10
    seld-tf export --model "$home/run" --out "$home/float"
    seld-tf evaluate --model "$home/float/model.tflite" --data "$data" --out "$home/scores"
    seld-tf export --model "$home/run" --out "$home/quantized" --quantize --data "$data"
done
