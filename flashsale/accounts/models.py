import hashlib
import secrets

from django.db import models
from django.utils.translation import gettext_lazy as _

from flashsale.db import clock

KEY_PREFIX = "fsk_"


def key_digest(key: bytes) -> str:
    # A key is 256 random bits, so a slow password hash would protect nothing.
    return hashlib.sha256(key).hexdigest()


class ApiKey(models.Model):
    class Scope(models.TextChoices):
        MANAGE = "manage", _("Sell, and manage sales")
        SELL = "sell", _("Sell only")

    name = models.CharField(_("name"), max_length=100)
    scope = models.CharField(_("scope"), max_length=10, choices=Scope, default=Scope.MANAGE)
    hint = models.CharField(_("begins with"), max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(_("created"), default=clock.now, editable=False)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    class Meta:
        verbose_name = _("API key")
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(revoked_at=None), name="one_live_key_per_name"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def issue(self) -> str:
        """Saves this as a new key and returns it. Only its hash is kept."""
        key = KEY_PREFIX + secrets.token_urlsafe(32)
        self.hint, self.digest = key[:10], key_digest(key.encode())
        self.save()
        return key

    def revoke(self) -> None:
        self.revoked_at = clock.now()
        self.save(update_fields=["revoked_at"])
