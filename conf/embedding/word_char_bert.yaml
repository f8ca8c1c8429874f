# Words, their spelling and a frozen multilingual transformer's middle layers.
name: word_char_bert
brings: {recipe: accurate}
characters: true
transformer: frozen
model: FacebookAI/xlm-roberta-base
rounded: true
depth: 0.75
