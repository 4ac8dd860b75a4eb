"""Reading text: tokenizers, stop words and hashing."""
