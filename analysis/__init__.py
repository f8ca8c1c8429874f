"""From run directories to tables, statistics, figures and reports. Never imports torch."""
