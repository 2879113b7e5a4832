"""Files to a checked `Dataset`."""
