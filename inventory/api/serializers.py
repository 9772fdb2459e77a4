from decimal import Decimal
from typing import Any

from django.core.files import File
from rest_framework import serializers

from flashsale.web.serializers import StrictModelSerializer
from inventory.files.pictures import UploadedPicture
from inventory.models import LedgerEntry, Product, Sale, StockChange, Variant
from inventory.money import exact_price


def _money(amount: Decimal | int | None, currency: str) -> str | None:
    return None if amount is None else str(exact_price(Decimal(amount), currency))


class SaleSerializer(StrictModelSerializer[Sale]):
    time_zone = serializers.CharField(required=False, help_text="Such as Europe/Berlin.")
    draw_seed_hash = serializers.CharField(read_only=True)
    draw_seed = serializers.SerializerMethodField(help_text="Null until the draw has taken place.")

    class Meta:
        model = Sale
        fields = [
            "slug",
            "name",
            "description",
            "currency",
            "time_zone",
            "opens_at",
            "early_opens_at",
            "closes_at",
            "published",
            "paused",
            "archived",
            "access",
            "limit_per_buyer",
            "sale_limit_per_buyer",
            "hold_seconds",
            "promoted_hold_seconds",
            "max_extension_seconds",
            "waitlist_limit",
            "draw",
            "draw_seed_hash",
            "draw_seed",
            "drawn_at",
            "takes_payment",
            "shipping_countries",
            "postage",
            "checkout_url",
        ]

    def validate_time_zone(self, name: str) -> str:
        field: Any = Sale._meta.get_field("time_zone")
        if name not in {str(zone) for zone, _ in field.choices}:
            raise serializers.ValidationError("Use a name such as Europe/Berlin.")
        return name

    def get_draw_seed(self, sale: Sale) -> str | None:
        return sale.draw_seed if sale.drawn_at else None

    def to_representation(self, instance: Sale) -> dict[str, Any]:
        postage = _money(instance.postage, instance.currency)
        return super().to_representation(instance) | {"postage": postage}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "variants" in self.initial_data:
            raise serializers.ValidationError({"variants": "POST them to the sale's /stock."})
        return super().validate(attrs)


class VariantOnShowSerializer(serializers.Serializer[Any]):
    """Only an API key sees `total`, `held` and `sold`."""

    sku = serializers.CharField()
    product = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    price = serializers.CharField(allow_null=True)
    available = serializers.IntegerField()
    total = serializers.IntegerField(required=False)
    held = serializers.IntegerField(required=False)
    sold = serializers.IntegerField(required=False)


# For the OpenAPI document alone: a serializer is too slow for a hundred thousand variants.
class SaleWithVariantsSerializer(SaleSerializer):
    variants = VariantOnShowSerializer(many=True, read_only=True)

    class Meta(SaleSerializer.Meta):
        fields = [*SaleSerializer.Meta.fields, "variants"]


class ProductSerializer(StrictModelSerializer[Product]):
    picture = serializers.ImageField(read_only=True, allow_null=True)

    class Meta:
        model = Product
        fields = ["id", "name", "description", "picture"]

    def validate_name(self, name: str) -> str:
        named = self.context["view"].sale.products.filter(name=name).first()
        if named and named != self.instance:
            raise serializers.ValidationError("The sale has a product with this name already.")
        return name


class PictureSerializer(StrictModelSerializer[Product]):
    picture = serializers.FileField(max_length=100)

    class Meta:
        model = Product
        fields = ["picture"]

    def validate_picture(self, upload: File[bytes]) -> UploadedPicture:
        return UploadedPicture(upload).validated()


class VariantSerializer(StrictModelSerializer[Variant]):
    product = serializers.CharField(source="product.name", read_only=True)
    product_id = serializers.IntegerField(read_only=True)
    total = serializers.IntegerField(source="stock.total", read_only=True)
    available = serializers.IntegerField(source="stock.available", read_only=True)
    held = serializers.IntegerField(source="stock.held", read_only=True)
    sold = serializers.IntegerField(source="stock.sold", read_only=True)

    class Meta:
        model = Variant
        fields = [
            "sku",
            "product",
            "product_id",
            "label",
            "price",
            "archived",
            "total",
            "available",
            "held",
            "sold",
        ]
        read_only_fields = ["sku"]

    def to_representation(self, instance: Variant) -> dict[str, Any]:
        price = _money(instance.price, instance.sale.currency)
        return super().to_representation(instance) | {"price": price}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # Sent back as they were read, they do no harm. Changed, they must not seem to be taken.
        assert isinstance(self.instance, Variant)
        shown = self.to_representation(self.instance)
        for name, field in self.fields.items():
            if field.read_only and self.initial_data.get(name, shown[name]) != shown[name]:
                raise serializers.ValidationError({name: "POST to the sale's /stock instead."})
        return super().validate(attrs)


class ObjectionSerializer(serializers.Serializer[Any]):
    sku = serializers.CharField()
    detail = serializers.CharField()


class StockChangeSerializer(StrictModelSerializer[StockChange]):
    # Not in the class body, where it would hide the serializer's own `errors`.
    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"errors": ObjectionSerializer(many=True)}

    class Meta:
        model = StockChange
        fields = [
            "id",
            "status",
            "requested_by",
            "note",
            "requested_at",
            "finished_at",
            "line_count",
            "errors",
        ]


class LedgerEntrySerializer(serializers.ModelSerializer[LedgerEntry]):
    sku = serializers.CharField(source="variant.sku")

    class Meta:
        model = LedgerEntry
        fields = ["change", "sku", "units", "total_after"]
