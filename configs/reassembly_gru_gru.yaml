base: reassembly
model:
  doa: {kind: gru, layers: 2}
stages:
  doa: {clip_norm: null}
  reassembly: {clip_norm: null}
