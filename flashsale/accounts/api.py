"""Blocks in the API."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics, serializers

from flashsale.accounts.blocks import block
from flashsale.accounts.buyers import MAX_NAME_LENGTH, BuyerKind, buyer_id
from flashsale.accounts.mailboxes import domain_of, mailbox_of
from flashsale.accounts.models import Block
from flashsale.web.serializers import StrictSerializer


class BlockSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    buyer = serializers.CharField(max_length=MAX_NAME_LENGTH, required=False, trim_whitespace=False)
    buyer_kind = serializers.ChoiceField(
        [kind.value for kind in BuyerKind], required=False, help_text="By default `shop`."
    )
    email = serializers.CharField(required=False)
    domain = serializers.CharField(required=False, help_text="With all domains below it.")
    note = serializers.CharField(max_length=200, required=False, allow_blank=True)
    by = serializers.CharField(read_only=True)
    created_at = serializers.DateTimeField(read_only=True)

    def validate_email(self, address: str) -> str:
        return mailbox_of(address)

    def validate_domain(self, domain: str) -> str:
        return domain_of(domain)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs.keys() & Block.Kind.values) != 1:
            raise ValidationError({"buyer": "Give one of `buyer`, `email` and `domain`."})
        kind = attrs.pop("buyer_kind", BuyerKind.SHOP)
        if "buyer" in attrs:
            attrs["buyer"] = buyer_id(kind, attrs["buyer"])
        return attrs

    def create(self, validated_data: dict[str, Any]) -> Block:
        return block(**validated_data, by=str(self.context["request"].auth))

    def to_representation(self, instance: Block) -> dict[str, Any]:
        whom = {instance.kind: instance.value}
        if instance.kind == Block.Kind.BUYER:
            whom["buyer_kind"], _, whom["buyer"] = instance.value.partition(":")
        return super().to_representation(vars(instance) | whom)


def _operation(name: str, summary: str) -> Any:
    return extend_schema(tags=["blocks"], operation_id=name, summary=summary)


class BlockView(generics.GenericAPIView[Block]):
    queryset: QuerySet[Block] = Block.objects.all()
    serializer_class = BlockSerializer


@extend_schema_view(
    get=_operation("list_blocks", "List blocks"),
    post=_operation("create_block", "Block a buyer, an e-mail address or a mail domain"),
)
class BlockList(BlockView, generics.ListCreateAPIView[Block]):
    pass


@extend_schema_view(delete=_operation("delete_block", "Lift a block"))
class BlockDetail(BlockView, generics.DestroyAPIView[Block]):
    pass


urlpatterns = [
    path("blocks", BlockList.as_view(), name="blocks"),
    path("blocks/<int:pk>", BlockDetail.as_view(), name="block"),
]
