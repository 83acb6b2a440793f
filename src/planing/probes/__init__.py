"""The classifiers that look for what is left."""
