"""Table formats: delimited text, workbooks, JSON, Parquet and labelling tools' exports."""
