base: ts_c2rnn_p_doa_mixup
stages:
  doa: {mixup: null}
