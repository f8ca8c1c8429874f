# A fine-tuned transformer: any Hugging Face encoder, by name or folder.
name: bert
transformer: finetuned
model: ${pairing.bert}
