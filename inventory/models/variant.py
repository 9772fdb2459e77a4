from typing import Any

from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from flashsale.db import clock
from inventory.models.files import PictureStorage
from inventory.models.sale import Sale
from inventory.models.stock import Stock
from inventory.money import DECIMAL_PLACES, MAX_DIGITS, validate_price

MAX_SKU_LENGTH = 128
MAX_NAME_LENGTH = 255


class Product(models.Model):
    sale = models.ForeignKey(Sale, models.CASCADE, related_name="products", db_index=False)
    name = models.CharField(_("name"), max_length=MAX_NAME_LENGTH)
    description = models.TextField(_("description"), max_length=5000, blank=True)
    picture = models.FileField(_("picture"), storage=PictureStorage(), max_length=255, blank=True)

    class Meta:
        verbose_name = _("product")
        constraints = [
            models.UniqueConstraint(fields=["sale", "name"], name="product_name_unique_in_sale")
        ]

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, **kwargs: Any) -> None:
        revision = Sale.objects.raise_revision(self.sale_id)
        super().save(**kwargs)
        self.variants.update(revision=revision)


class Variant(models.Model):
    sale = models.ForeignKey(Sale, models.CASCADE, related_name="variants", db_index=False)
    product = models.ForeignKey(Product, models.CASCADE, related_name="variants")
    sku = models.CharField(_("SKU"), max_length=MAX_SKU_LENGTH)
    label = models.CharField(_("label"), max_length=MAX_NAME_LENGTH, blank=True)
    price = models.DecimalField(
        _("price"),
        max_digits=MAX_DIGITS,
        decimal_places=DECIMAL_PLACES,
        null=True,
        blank=True,
        help_text=_("Without a price it is not for sale. Type 0 to give it away."),
    )
    archived = models.BooleanField(_("archived"), default=False)
    # The sale's revision when this last changed, so that copies fetch only what is new to them.
    revision = models.PositiveBigIntegerField(default=0, editable=False)

    class Meta:
        verbose_name = _("variant")
        indexes = [models.Index(fields=["sale", "revision"], name="variant_by_revision")]
        constraints = [
            models.UniqueConstraint(fields=["sale", "sku"], name="sku_unique_in_sale"),
            models.CheckConstraint(condition=models.Q(price__gte=0), name="price_not_negative"),
        ]

    def __str__(self) -> str:
        return self.sku

    @transaction.atomic
    def save(self, **kwargs: Any) -> None:
        self.sale_id = self.product.sale_id
        self.revision = Sale.objects.raise_revision(self.sale_id)
        if (fields := kwargs.get("update_fields")) is not None:
            kwargs["update_fields"] = {*fields, "revision"}
        adding = self._state.adding
        if not adding and not self.product.variants.filter(pk=self.pk).exists():
            # Sizes that were bought apart now count towards one limit.
            Sale.objects.filter(pk=self.sale_id).update(limits_changed_at=clock.now())
        super().save(**kwargs)
        if adding:
            Stock.objects.create(variant=self)

    def clean(self) -> None:
        if self.price is not None and hasattr(self, "product") and hasattr(self.product, "sale"):
            try:
                validate_price(self.price, self.product.sale.currency)
            except ValidationError as error:
                raise ValidationError({"price": error}) from None


@receiver(pre_delete, sender=Sale)
@receiver(pre_delete, sender=Variant)
def _keep_what_was_published(instance: Sale | Variant, **kwargs: Any) -> None:
    # An order for it may be in the queue, where no foreign key can see it.
    sale_id = instance.pk if isinstance(instance, Sale) else instance.sale_id
    if Sale.objects.filter(pk=sale_id, published_at__isnull=False).exists():
        raise models.ProtectedError("What was once published is archived, not deleted.", {instance})
