"""Turn a dataset into TFRecords of a config's features.

    seld-tf build --config compact_foa --data DATA --out RECORDS

The same command carries on after an interruption.
"""

from seld_tf.cli.options import Arguments, Options, start_tensorflow


def define(options: Options) -> None:
    options.config()
    options.required("data", "The dataset, with foa_dev/ or mic_dev/ and metadata_dev/.")
    options.required("out", "The folder for the records.")
    options.check_format()


def run(args: Arguments) -> None:
    from seld_tf.config import load_config
    from seld_tf.datasets import open_dataset

    config = load_config(args.config, args.set)
    dataset = open_dataset(args.data, config.features.formats)
    start_tensorflow()
    from tfrecords_builder.build import build

    print(build(config, dataset, args.out, args.check_format))
