"""The verbs. Each plans independent jobs for the runner."""
