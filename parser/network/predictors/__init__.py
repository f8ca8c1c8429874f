"""From word vectors to one kind of output each."""
