"""How likely given text is: calls, batches and evaluation."""
