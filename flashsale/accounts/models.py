import hashlib
import secrets
from typing import Any

from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from flashsale.accounts import digests, mailboxes
from flashsale.accounts.buyers import MAX_BUYER_LENGTH, BuyerKind, buyer_id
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


def new_shopper_id() -> int:
    """Microseconds and ten random bits. A counter would go back when a backup is restored."""
    return int(clock.timestamp() * 1_000_000) << 10 | secrets.randbits(10)


class Shopper(models.Model):
    """Someone who has proved a mailbox. Never a member of staff, whatever their address."""

    id = models.BigIntegerField(primary_key=True, default=new_shopper_id, editable=False)
    # None for an account that no code opens: it holds what a member of staff once ordered.
    mailbox_key = models.CharField(max_length=32, unique=True, null=True, blank=True)
    email = models.EmailField(_("e-mail address"))
    language = models.CharField(_("language"), max_length=35)
    network = models.CharField(max_length=digests.LENGTH, blank=True, db_default="", default="")
    is_active = models.BooleanField(_("active"), default=True)
    created_at = models.DateTimeField(_("first signed in"), default=clock.now, editable=False)

    class Meta:
        verbose_name = _("shopper")

    def __str__(self) -> str:
        # Not the address, which the admin's history would keep beyond an erasure.
        return self.buyer

    @property
    def buyer(self) -> str:
        return buyer_id(BuyerKind.ACCOUNT, self.pk)


class SignIn(models.Model):
    """One browser's being signed in. The id is a digest of its cookie."""

    id = models.CharField(primary_key=True, max_length=digests.LENGTH)
    shopper = models.ForeignKey(Shopper, models.CASCADE, related_name="sign_ins")
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.id


class SignInCode(models.Model):
    class MailState(models.TextChoices):
        SENDING = "sending"
        SENT = "sent"
        REFUSED = "refused"  # the mail server knows no such address
        FAILED = "failed"

    # A digest of browser, form and mailbox, so that a form that is sent twice makes one code.
    id = models.CharField(primary_key=True, max_length=digests.LENGTH)
    mailbox = models.CharField(max_length=mailboxes.MAX_LENGTH)
    person = models.CharField(max_length=mailboxes.MAX_LENGTH, db_index=True, default="")
    browser = models.CharField(max_length=digests.LENGTH, db_index=True)
    network = models.CharField(max_length=digests.LENGTH)
    digest = models.CharField(max_length=digests.LENGTH)
    mail_state = models.CharField(max_length=10, choices=MailState, default=MailState.SENDING)
    wrong_tries = models.PositiveSmallIntegerField(default=0)
    is_used = models.BooleanField(default=False)
    created_at = models.DateTimeField(db_index=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.id


class Revocation(models.Model):
    """Ends the tokens of one sign-in, and those of its buyer that name no sign-in."""

    buyer = models.CharField(max_length=MAX_BUYER_LENGTH, db_index=True)
    sign_in = models.CharField(max_length=digests.LENGTH, blank=True)
    expires_at = models.DateTimeField(db_index=True)  # when all those tokens have expired

    def __str__(self) -> str:
        return self.buyer


class Guest(models.Model):
    """Where a guest came from. Their cookie alone says who they are."""

    buyer = models.CharField(primary_key=True, max_length=MAX_BUYER_LENGTH)
    network = models.CharField(max_length=digests.LENGTH)
    created_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.buyer


class SpentProof(models.Model):
    """A solved challenge, kept until it has expired so that it counts only once."""

    id = models.CharField(primary_key=True, max_length=digests.LENGTH)
    spent_on = models.CharField(max_length=digests.LENGTH)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.id


class BlockRevision(models.Model):
    """One row, whose number rises with every change of the blocks, in the same transaction."""

    number = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.number)

    @classmethod
    def advance(cls) -> None:
        cls.objects.get_or_create(pk=1)
        cls.objects.update(number=models.F("number") + 1)


class BlockQuerySet(models.QuerySet["Block"]):
    @transaction.atomic
    def delete(self) -> tuple[int, dict[str, int]]:
        deleted = super().delete()
        BlockRevision.advance()
        return deleted


class Block(models.Model):
    """Made by `flashsale.accounts.blocks`, and lifted by deleting it."""

    class Kind(models.TextChoices):
        BUYER = "buyer", _("Buyer")
        EMAIL = "email", _("E-mail address")
        DOMAIN = "domain", _("Mail domain")

    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    value = models.CharField(_("who"), max_length=mailboxes.MAX_LENGTH)
    note = models.CharField(_("note"), max_length=200, blank=True)
    by = models.CharField(_("blocked by"), max_length=200)
    created_at = models.DateTimeField(_("created"), default=clock.now)

    objects = BlockQuerySet.as_manager()

    class Meta:
        verbose_name = _("block")
        constraints = [models.UniqueConstraint(fields=["value", "kind"], name="one_block_for_each")]

    def __str__(self) -> str:
        return f"block {self.pk}"  # not whom, which the admin's history would keep

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        return Block.objects.filter(pk=self.pk).delete()


class BlockedBuyer(models.Model):
    """An account that a block of an address or a domain has caught."""

    block = models.ForeignKey(Block, models.CASCADE, related_name="accounts")
    buyer = models.CharField(max_length=MAX_BUYER_LENGTH)

    def __str__(self) -> str:
        return self.buyer
