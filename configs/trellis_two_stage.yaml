# reassembly without its third stage.
base: reassembly
stages: {reassembly: null}
