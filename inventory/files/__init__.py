"""Pictures, the shop's own files and uploads. They are in the database, which all nodes reach."""
