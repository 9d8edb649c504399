# Pratik, Jee et al. (2019): two GRU layers.
base: ts_crnn
model:
  sed: {layers: 2}
  doa: {layers: 2}
