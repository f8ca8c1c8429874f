name: convolution
_target_: my_methods.Convolution
window: 3
