# No metric of the user's. An option maps each metric's name to its `_target_` and its arguments.
{}
