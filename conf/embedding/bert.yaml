# A fine-tuned transformer: any Hugging Face encoder, by name or folder.
name: bert
brings: {recipe: transformer}
transformer: finetuned
model: ${pairing.bert}
