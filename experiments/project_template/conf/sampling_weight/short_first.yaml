name: short_first
_target_: my_methods.ShortFirst
until: 0.3
