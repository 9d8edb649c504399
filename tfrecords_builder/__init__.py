"""Gets data and turns it into TFRecords: `download`, `simulation`, `check` and `build`."""
