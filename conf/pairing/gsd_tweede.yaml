# tweeDe has no public download: pass pairing.small.file=PATH. It is split 1,000/150/rest.
name: gsd_tweede
large: {ud: gsd}
small: {ud: tweede}
small_train_cap: 1000  # Dakota et al. 2021, section 3.1
small_eval_cap: null
bert: dbmdz/bert-base-german-cased
