"""Static files and uploads."""

from flashsale.settings.environment import DATA_DIR

STATIC_URL = "/static/"
MEDIA_URL = "/media/"
MEDIA_ROOT = DATA_DIR / "uploads"  # only read, by `media import`: files are in the database
