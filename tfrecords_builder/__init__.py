"""Gets data and turns it into TFRecords: `download`, `scenes` (simulation) and `build`."""
