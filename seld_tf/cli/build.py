"""Turn a dataset into TFRecords of a config's features.

    seld-tf build --config compact_foa --data DATA --out RECORDS

The same command carries on after an interruption. To use several machines, give each a
--shard_index and the --shard_count, and at the end run it once more without them.
"""

from typing import Any

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array, start_tensorflow


def define(options: Options) -> None:
    options.config()
    text = "A challenge dataset, or any folder of audio with a CSV file for each."
    options.add(flags.DEFINE_string, "data", None, text)
    text = "In place of --data: so many generated scenes of 30 s on random arrays, for a locator."
    options.add(flags.DEFINE_integer, "generated", None, text, 3, 100_000)
    options.required("out", "The folder for the records.")
    options.add(flags.DEFINE_integer, "seed", 0, "Draws the splits, if the data gives none.", 0)
    options.add(flags.DEFINE_integer, "shard_index", None, "This machine's part, from 0.", 0)
    options.add(flags.DEFINE_integer, "shard_count", None, "How many parts there are.", 1)
    options.array("those of the data's array.yaml")
    options.check_format()
    options.check_directions()


def run(args: Arguments) -> None:
    part: Any = args.shard_index, args.shard_count
    if part != (None, None) and (None in part or part[0] >= part[1]):
        raise flags.Error("expected both --shard_index and a --shard_count above it")
    if bool(args.data) == bool(args.generated) or (args.generated and args.shard_count):
        raise flags.Error("expected --data, or else --generated without shard flags")
    from seld_tf.config import load_config
    from seld_tf.datasets import open_dataset

    config = load_config(args.config, args.set)
    if args.generated:
        start_tensorflow(split_ops=False)
        from tfrecords_builder.generated import build_generated

        return print(build_generated(config, args.generated, args.out, args.seed))
    dataset = open_dataset(args.data, config.features.formats, args.seed, array=given_array(args))
    start_tensorflow(split_ops=False)
    from tfrecords_builder.build import build

    checks = args.check_format, args.check_directions
    return print(build(config, dataset, args.out, *checks, part if args.shard_count else None))
