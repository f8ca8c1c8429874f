# Words and gold tags. XPOS, as in Dakota et al. 2021; embedding.tags=upos for the other column.
name: word_pos
tags: xpos
