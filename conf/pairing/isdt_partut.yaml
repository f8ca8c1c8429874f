# Nearly all of ParTUT's training sentences are also in ISDT's.
name: isdt_partut
large: {ud: isdt}
small: {ud: partut}
small_train_cap: 1000  # Dakota et al. 2021, section 3.1
small_eval_cap: 150
bert: dbmdz/bert-base-italian-cased
