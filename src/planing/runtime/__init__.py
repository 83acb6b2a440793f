"""Jobs, progress, errors and safe writes."""
