name: locator
features:
  parts:
    soundfield: foa
  array: null
  sample_rate: 16000
  hop_seconds: 0.02
  window_seconds: 0.04
  fft_size: null
  gcc_window_seconds: 0.064
  mel_bands: 64
  mel_min_hz: 80.0
  mel_max_hz: 7600.0
  unit_intensity: true
  edge: zeros
model:
  width: 1.0
  kind: locator
  filters:
  - 16
  - 16
  maps: 14
  units: 32
  bottleneck: 16
  dilations:
  - 1
  - 2
  - 4
  - 8
  - 16
  - 1
  hindsight:
  - 2
  - 6
  - 1
  floor_seconds: 7.0
stages:
  joint:
    sed_weight: 1.0
    doa_weight: 0.0
    mask: reference
    transfer: {}
    freeze: []
    mixup: null
    epochs: 1.0
    steps: 6500
    rate: 0.006
    decay:
      kind: linear
      warmup: 0.02
      start: 0.3
      every: 0.04
      factor: 0.9
    optimizer: muon
    amsgrad: false
    weight_decay: 0.02
    clip_norm: 1.0
    validate_epochs: null
    patience: null
augment:
  rotate: false
  time_stretch: 0.15
  splice: 0.0
  mel_warp: 0.0
  mel_shift_bands: 0.0
  equaliser_db: 4.0
  gain_db: 0.0
  mask_bands: 0.0
  mask_time: 0.0
  scene_mix: 0.0
  noise: 0.0
  noise_alone: 0.0
  band_limit: 0.06
  silence: 0.08
train:
  window_seconds: 8.0
  hop_seconds: 2.0
  batch_size: 4
  validation: held_out
  mixed_precision: null
  xla: true
  seed: 0
inference:
  window_seconds: 40.0
  margin_before_seconds: 0.48
  margin_after_seconds: 0.48
decode:
  threshold: 0.75
  release: 0.5
  gap_seconds: 0.24
  shortest_seconds: 0.16
  merge_degrees: 18.0
  settle_seconds: 0.6
  jump_degrees: 24.0
  follow_seconds: 0.64
  smooth_seconds: 0.48
