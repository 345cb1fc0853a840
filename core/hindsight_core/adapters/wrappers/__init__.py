"""Memory around the clients of the OpenAI, Anthropic and litellm SDKs, none of which is imported here."""
