base: reassembly
features:
  parts: {reactive: null}
