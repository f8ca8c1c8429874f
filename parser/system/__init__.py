"""Files, locks, checksums, devices and timing: what the parser needs of the operating system."""
