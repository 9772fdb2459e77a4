"""Settings, one module a topic. All come from the environment or from `.env`."""

from flashsale.settings.accounts import *  # noqa: F403
from flashsale.settings.api import *  # noqa: F403
from flashsale.settings.backoffice import *  # noqa: F403
from flashsale.settings.core import *  # noqa: F403
from flashsale.settings.database import *  # noqa: F403
from flashsale.settings.delivery import *  # noqa: F403
from flashsale.settings.files import *  # noqa: F403
from flashsale.settings.site import *  # noqa: F403
from flashsale.settings.storefront import *  # noqa: F403
