"""The built-in steps, from imputers to models, and the training of one pipeline of them."""
