"""Make a labelled dataset of generated sounds in simulated rooms.

    seld-tf simulate --out DATA --scenes 8

The dataset has TAU 2019's layout, with four splits that share no sound and no room.
"""

from absl import flags

from seld_tf.cli.options import Arguments, Options


def define(options: Options) -> None:
    options.required("out", "The folder for the dataset.")
    options.add(flags.DEFINE_integer, "scenes", 10, "Recordings in each split.", 1, 10000)
    options.add(flags.DEFINE_float, "seconds", 60, "The length of each recording.", 3, 600)
    options.add(flags.DEFINE_multi_enum, "format", ["foa"], ["foa", "mic"], "Repeat it for both.")
    options.add(flags.DEFINE_integer, "seed", 0, "Draws other sounds, rooms and scenes.", 0)


def run(args: Arguments) -> None:
    from tfrecords_builder.simulate import simulate

    print(simulate(args.out, args.scenes, args.seconds, sorted(set(args.format)), args.seed))
