"""From overrides to jobs, and from jobs to workers or a cluster."""
