# The built-in locator: it finds sources of any kind, on any array, and names none.
features:
  parts: {soundfield: foa}
  sample_rate: 16000
  hop_seconds: 0.02
  window_seconds: 0.04
  mel_bands: 64
  mel_min_hz: 80
  mel_max_hz: 7600
  edge: zeros
model: {kind: locator}
augment:
  time_stretch: 0.15
  equaliser_db: 4
  band_limit: 0.06
  silence: 0.08
train: {window_seconds: 8, hop_seconds: 2, batch_size: 4, validation: held_out}
stages:
  joint:
    sed_weight: 1
    steps: 6500
    optimizer: muon
    rate: 0.006
    weight_decay: 0.02
    clip_norm: 1
    decay: {kind: linear, warmup: 0.02, start: 0.3}
inference: {window_seconds: 40}
decode:
  threshold: 0.75
  release: 0.5
  gap_seconds: 0.24
  shortest_seconds: 0.16
  merge_degrees: 18
  jump_degrees: 24
  follow_seconds: 0.64
  smooth_seconds: 0.48
