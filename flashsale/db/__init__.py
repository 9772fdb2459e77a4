"""Ways of using the database that every package shares. No models, and no HTTP."""
