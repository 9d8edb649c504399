# Cao et al. (2019): train for detection, copy the convolutions, train for direction.
features:
  parts: {logmel: mic, gcc: mic}
model: {kind: crnn}
train: {window_seconds: 2, hop_seconds: 0.5, batch_size: 32, seed: 10}
stages:
  sed:
    sed_weight: 1
    steps: 50000
    amsgrad: true
    decay: {kind: steps, start: 0.64, every: 0.04, factor: 0.9}
  doa:
    doa_weight: 1
    transfer: {doa_cnn: sed_cnn}
    steps: 50000
    amsgrad: true
    decay: {kind: steps, start: 0.64, every: 0.04, factor: 0.9}
decode: {threshold: 0.3, jump_degrees: 45}
