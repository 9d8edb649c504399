# The default: the built-in locator finds the sources, and a small network names each.
features:
  parts: {soundfield: foa}
  sample_rate: 24000
  hop_seconds: 0.02
  window_seconds: 0.04
  mel_bands: 64
  mel_max_hz: 11000
  edge: zeros
model: {kind: namer}
augment:
  time_stretch: 0.22
  splice: 0.08
  mel_warp: 0.07
  mel_shift_bands: 2.5
  equaliser_db: 10
  scene_mix: 0.5
  other_sounds: 0.4
  noise: 0.15
  noise_alone: 0.07
  band_limit: 0.08
  silence: 0.1
train: {window_seconds: 4, hop_seconds: 0.5, batch_size: 8, echoes: 3}
stages:
  joint:
    sed_weight: 5
    doa_weight: 1
    steps: 3600
    optimizer: muon
    rate: 0.01
    weight_decay: 0.1
    decay: {kind: linear, warmup: 0.03}
inference: {window_seconds: 24, margin_before_seconds: 2.4, margin_after_seconds: 1.6}
decode:
  threshold: 0.6
  release: 0.55
  gap_seconds: 0.3
  shortest_seconds: 0.1
  merge_degrees: 16
  settle_seconds: 1
  jump_degrees: 24
  follow_seconds: 0.64
  smooth_seconds: 0.4
