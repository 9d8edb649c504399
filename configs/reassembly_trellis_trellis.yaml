base: reassembly
model:
  sed: {kind: trellis}
stages:
  sed: {clip_norm: 0.5}
