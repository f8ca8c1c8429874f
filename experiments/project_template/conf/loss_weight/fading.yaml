name: fading
_target_: my_methods.Fading
rate: 0.8
