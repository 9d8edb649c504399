# The default: small, quick to train, with directions pooled from the FOA intensity vector.
features:
  parts: {soundfield: foa}
  sample_rate: 24000
  hop_seconds: 0.02
  window_seconds: 0.04
  mel_bands: 64
  mel_max_hz: 11000
  edge: zeros
model: {kind: compact, compare_seconds: 0.5, focus: 5}
augment:
  time_stretch: 0.22
  splice: 0.08
  mel_warp: 0.07
  mel_shift_bands: 2.5
  equaliser_db: 6
  scene_mix: 0.7
  noise: 0.15
  noise_alone: 0.07
  band_limit: 0.08
  silence: 0.1
train: {window_seconds: 4, hop_seconds: 0.5, batch_size: 16}
stages:
  joint:
    sed_weight: 5
    doa_weight: 1
    steps: 8000
    optimizer: muon
    rate: 0.01
    weight_decay: 0.1
    decay: {kind: linear, warmup: 0.03}
inference: {window_seconds: 13, margin_before_seconds: 2, margin_after_seconds: 1}
decode:
  threshold: 0.6
  release: 0.5
  gap_seconds: 0.1
  shortest_seconds: 0.1
  merge_degrees: 16
  settle_seconds: 1
