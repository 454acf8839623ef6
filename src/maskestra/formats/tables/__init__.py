"""Tables with an utterance a row: CSV, workbooks and Parquet."""
