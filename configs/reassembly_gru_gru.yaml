base: reassembly
model:
  doa: {kind: gru}
stages:
  doa: {clip_norm: null}
  reassembly: {clip_norm: null}
