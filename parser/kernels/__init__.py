"""Compiled and device-specific arithmetic. The tests hold each kernel to a reference implementation."""
