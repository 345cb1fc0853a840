"""The routes of Vectorize's API, a module for each group. Each only translates to and from the client."""
