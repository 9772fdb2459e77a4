"""Static files and uploads."""

from flashsale.settings.environment import DATA_DIR

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # there is no collectstatic step
MEDIA_URL = "/media/"
MEDIA_ROOT = DATA_DIR / "uploads"  # only read, by `media import`: files are in the database
