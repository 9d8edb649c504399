# The default: small, quick to train, with directions pooled from the FOA intensity vector.
features:
  parts: {soundfield: foa}
  sample_rate: 24000
  hop_seconds: 0.02
  window_seconds: 0.04
  mel_bands: 64
  mel_max_hz: 11000
  edge: zeros
model: {kind: compact}
augment:
  time_stretch: 0.22
  mel_warp: 0.07
  mel_shift_bands: 2.5
  equaliser_db: 6
  scene_mix: 0.7
  silence: 0.1
train: {window_seconds: 4, hop_seconds: 0.5, batch_size: 16}
stages:
  joint:
    sed_weight: 5
    doa_weight: 1
    steps: 8000
    rate: 0.003
    weight_decay: 0.05
    decay: {kind: linear, warmup: 0.03}
inference: {window_seconds: 13, margin_before_seconds: 2, margin_after_seconds: 1}
decode: {threshold: 0.5, gap_seconds: 0.1, shortest_seconds: 0.1}
