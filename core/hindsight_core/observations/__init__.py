"""How statements become beliefs, and what follows when a source changes or goes."""
