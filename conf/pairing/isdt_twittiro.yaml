name: isdt_twittiro
large: {ud: isdt}
small: {ud: twittiro}
small_train_cap: 1000  # Dakota et al. 2021, section 3.1
small_eval_cap: 150
bert: dbmdz/bert-base-italian-cased
