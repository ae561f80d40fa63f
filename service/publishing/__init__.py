"""A copy of the log and of its answers, as Parquet, for an organisation's own engine."""
