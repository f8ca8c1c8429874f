# @package _global_
# Only `seed`.
{}
