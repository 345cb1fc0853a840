"""The store on servers: PostgreSQL and a Chroma server. Imported only when a URL asks for them."""
