"""Pure functions over text. Nothing here touches a store, a model or the network."""
