# The 2019 challenge baseline: magnitude and phase, joint training, an unmasked DOA loss.
features:
  parts: {spectrum: foa}
  sample_rate: 48000
  hop_seconds: 0.02
  window_seconds: 0.04
  fft_size: 2048
model: {kind: baseline, layout: original}
train: {window_seconds: 2.56, hop_seconds: 2.56, batch_size: 16, validation: held_out}
stages:
  joint: {sed_weight: 1, doa_weight: 50, mask: none, epochs: 250, validate_epochs: 5, patience: 6}
# It is run on sequences as short as those that it is trained on.
inference: {window_seconds: 2.64, margin_before_seconds: 0.04, margin_after_seconds: 0.04}
decode: {jump_degrees: 45}
