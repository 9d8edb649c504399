#!/usr/bin/env bash
# Usage: benchmarks/accuracy.sh DATA OUT [MINUTES]
# Trains the compact presets on fold 1 with two seeds, and scores each on the test split.
set -euo pipefail
seld-tf crossval --data "$1" --out "$2" --fold 1 --minutes "${3:-10}" --seed 0 --seed 1 \
    compact_foa compact_mic compact_stream
