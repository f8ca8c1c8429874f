# Words and their spelling: the choice for untagged text without a transformer.
name: word_char
characters: true
