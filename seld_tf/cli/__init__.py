"""The `seld-tf` executable. Each command is a module: its docstring is the help, `define` adds its
flags and `run` does its work. Modules import the library inside `run`, so that help is instant."""
