"""Each kind of file, frame and array as a table."""
