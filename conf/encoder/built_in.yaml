# The encoder that the embedding and the recipe describe. A class of your own can wrap or replace it.
_target_: null
