"""Where n-grams live: one interface, and a module for each layout."""
