# Synthetic: two domains from a seeded grammar. For trying the tool, not for conclusions.
name: sample
large: {ud: prose}
small: {ud: chat}
bert: google/bert_uncased_L-2_H-128_A-2
