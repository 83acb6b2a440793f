"""From files and frames to one checked sample."""
