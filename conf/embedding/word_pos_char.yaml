# Words, gold tags and spelling.
name: word_pos_char
tags: xpos
characters: true
