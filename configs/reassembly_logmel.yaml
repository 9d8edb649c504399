base: reassembly_active
features:
  parts: {active: null}
