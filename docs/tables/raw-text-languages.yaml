# treeshift figures docs/results/raw-text-languages --spec docs/tables/raw-text-languages.yaml
names:
  recipe.tuned_layers: Fine-tuned layers
  recipe.encoder_lr_factor: Encoder's learning rate factor
  recipe.epochs: Epochs
  predict.tokeniser: Tokeniser
  hungarian: Hungarian
  vietnamese: Vietnamese
tables:
  search:
    only: small=hungarian,vietnamese recipe=large recipe.lora_rank=null
    rows: [recipe.tuned_layers, recipe.encoder_lr_factor, recipe.epochs]
    split: dev
