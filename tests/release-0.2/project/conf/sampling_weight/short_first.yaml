name: short_first
_target_: curriculum.ShortFirst
until: 0.3
