base: reassembly_trellis_trellis
model:
  doa: {kind: gru, layers: 2}
stages:
  doa: {clip_norm: null}
