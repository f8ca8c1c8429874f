# @package _global_
# This machine, with `workers` processes.
{}
