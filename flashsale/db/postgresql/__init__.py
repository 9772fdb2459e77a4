"""Django's PostgreSQL backend, with deadlines, and fit for a pooler."""
