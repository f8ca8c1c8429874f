# Words, gold tags and a frozen transformer's last layers (Dakota et al. 2021, Table 2).
name: word_pos_bert
tags: xpos
transformer: frozen
model: ${pairing.bert}
