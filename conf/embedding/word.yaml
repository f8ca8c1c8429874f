# Words alone.
name: word
