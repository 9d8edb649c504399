# The 2024 challenge baseline: multi-ACCDOA (Shimada et al., 2022) with distance (Krause et al., 2024).
features:
  parts: {logmel: foa, active: foa}
  sample_rate: 24000
  hop_seconds: 0.02
  window_seconds: 0.04
  fft_size: 1024
  mel_bands: 64
  mel_min_hz: 0
  mel_max_hz: 12000
model: {kind: accdoa}
train: {window_seconds: 5, hop_seconds: 5, batch_size: 128}
stages:
  joint: {sed_weight: 1, epochs: 250}
# Its attention has seen only sequences of five seconds.
inference: {window_seconds: 5, margin_before_seconds: 0, margin_after_seconds: 0}
decode: {threshold: 0.5, merge_degrees: 15, jump_degrees: 45}
