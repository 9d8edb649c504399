# Pratik, Jee et al. (2019), their best system: no pooling over time, mixup in both stages.
base: ts_c2rnn
model: {time_pool: 1}
stages:
  sed: {mixup: {alpha: 0.2, beta: 0.2}}
  doa: {mixup: {alpha: 0.2, beta: 0.2}}
