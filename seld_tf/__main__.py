"""`python -m seld_tf` is `seld-tf`."""

from seld_tf.cli.main import main

raise SystemExit(main())
