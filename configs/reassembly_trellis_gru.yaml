base: reassembly_trellis_trellis
model:
  doa: {kind: gru}
stages:
  doa: {clip_norm: null}
