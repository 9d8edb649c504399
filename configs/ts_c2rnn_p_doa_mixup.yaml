base: ts_c2rnn_p
stages:
  sed: {mixup: null}
