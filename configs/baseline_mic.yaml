base: baseline_foa
features:
  parts: {spectrum: mic}
