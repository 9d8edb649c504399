"""Make a labelled dataset from dry sounds, in simulated rooms.

    seld-tf simulate --out DATA --sounds SOUNDS --array respeaker_usb --scenes 40

SOUNDS has a subfolder of clips for each class; without it, the sounds are generated. The dataset
has four splits that share no clip and no room.
"""

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array


def define(options: Options) -> None:
    options.required("out", "The folder for the dataset.")
    options.add(flags.DEFINE_integer, "scenes", 10, "Recordings in each split.", 1, 10000)
    options.add(flags.DEFINE_float, "seconds", 60, "The length of each recording.", 3, 600)
    options.add(flags.DEFINE_string, "sounds", None, "The folder of dry sounds.")
    options.add(flags.DEFINE_string, "interferers", None, "A folder of sounds that get no label.")
    options.add(flags.DEFINE_string, "noise", None, "A folder of background recordings.")
    text = "A folder of measured impulse responses, in place of simulated rooms."
    options.add(flags.DEFINE_string, "responses", None, text)
    options.add(flags.DEFINE_integer, "at_once", 2, "The most labelled sounds at once.", 1, 4)
    options.add(flags.DEFINE_float, "moving", 0.2, "The share of sources that move.", 0, 1)
    text = "By default that of --array, or foa. Repeat it for both."
    options.add(flags.DEFINE_multi_enum, "format", [], ["foa", "mic"], text)
    options.array("plain FOA, or TAU's capsules for --format mic")
    options.add(flags.DEFINE_integer, "seed", 0, "Draws other splits, rooms and scenes.", 0)


def run(args: Arguments) -> None:
    array = given_array(args)
    formats = sorted(set(args.format)) or [array.format if array else "foa"]
    if array and array.format not in formats:
        raise flags.Error(f"expected --format {array.format} with this --array")
    from tfrecords_builder.simulation import simulate

    folder = simulate(
        args.out,
        args.scenes,
        args.seconds,
        formats,
        args.seed,
        sounds=args.sounds,
        interferers=args.interferers,
        noise=args.noise,
        array=array,
        share_moving=args.moving,
        responses=args.responses,
        at_once=args.at_once,
    )
    print(folder)
