"""Structure that networks and trees are slow to find, looked for directly and handed to them as further inputs."""
