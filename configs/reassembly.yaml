# Park et al. (2019), their best single model: a GRU for detection, a TrellisNet for direction,
# each trained alone, then fine-tuned together with the estimated activity as the mask.
features:
  parts: {logmel: mic, active: foa, reactive: foa}
model:
  kind: crnn
  block: glu
  filters: [64, 256]
  sed: {kind: gru, layers: 2}
  doa: {kind: trellis}
train: {window_seconds: 2, hop_seconds: 1, batch_size: 32}
stages:
  sed: {sed_weight: 1, epochs: 25}
  doa: {doa_weight: 1, transfer: {doa_cnn: sed_cnn}, epochs: 100, clip_norm: 0.5}
  reassembly: {sed_weight: 0.2, doa_weight: 0.8, mask: estimate, epochs: 10, rate: 0.0001, clip_norm: 0.5}
# The TrellisNet reaches further than a training window, so on longer ones it would read taps that
# held only padding in training.
inference: {window_seconds: 2, margin_before_seconds: 0.2, margin_after_seconds: 0.2}
decode: {jump_degrees: 45}
