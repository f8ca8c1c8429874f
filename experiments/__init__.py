"""Config, data, run directories, launching and the commands."""
