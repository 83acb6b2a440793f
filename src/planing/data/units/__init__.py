"""Finding the rows that depend on each other. Such a set of rows is a unit: it stays in one fold and counts once."""
