"""Stock files: `files` makes rows, `columns` and `entries` their meaning, `plan` stock lines."""
