"""How likely given text is."""
