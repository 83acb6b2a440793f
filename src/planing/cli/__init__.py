"""The command: flags, exit status and process-wide settings."""
