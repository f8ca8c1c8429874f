"""Saved models: their files, finding them on the hub, sharing them, and starting from one."""
