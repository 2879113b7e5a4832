"""Statistics on arrays, a file per method. Nothing here draws."""
