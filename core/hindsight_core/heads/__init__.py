"""Small fitted models that say what kind of thing a sentence or a message is."""
