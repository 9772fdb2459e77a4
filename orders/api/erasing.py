"""Erasing a buyer's personal data, as the admin's button does."""

from typing import Any

from django.core.exceptions import ValidationError
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from flashsale.accounts.buyers import MAX_NAME_LENGTH, BuyerKind, buyer_id
from flashsale.accounts.mailboxes import mailbox_of
from flashsale.accounts.shoppers import with_address
from flashsale.web.problems import Problem
from flashsale.web.serializers import StrictSerializer
from orders.erasure import erase_buyer


class ErasureSerializer(StrictSerializer):
    buyer = serializers.CharField(max_length=MAX_NAME_LENGTH, required=False, trim_whitespace=False)
    buyer_kind = serializers.ChoiceField(
        [kind.value for kind in BuyerKind], default="shop", help_text="Whose id `buyer` is."
    )
    email = serializers.CharField(required=False, help_text="Of an account, in place of `buyer`.")

    def validate_email(self, address: str) -> str:
        return mailbox_of(address)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("buyer" in attrs) == ("email" in attrs):
            raise serializers.ValidationError({"buyer": "Give either this or `email`."})
        return attrs


class ErasedSerializer(serializers.Serializer[Any]):
    orders = serializers.IntegerField(help_text="How many orders lost their buyer's name.")
    account = serializers.BooleanField(help_text="Whether an account was deleted.")


class Erasures(APIView):
    """Safe to repeat. 409 `not_erasable` while an order is under way or a refund is owed."""

    @extend_schema(
        tags=["orders"],
        operation_id="erase_buyer",
        summary="Erase a buyer's personal data",
        request=ErasureSerializer,
        responses=ErasedSerializer,
    )
    def post(self, request: Request) -> Response:
        wanted = ErasureSerializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        if (buyer := _buyer(wanted.validated_data)) is None:
            return Response({"orders": 0, "account": False})
        try:
            return Response(erase_buyer(buyer)._asdict())
        except ValidationError as error:
            raise Problem(409, "not_erasable", error.messages[0]) from None


def _buyer(wanted: dict[str, Any]) -> str | None:
    if "buyer" in wanted:
        return buyer_id(wanted["buyer_kind"], wanted["buyer"])
    shopper = with_address(wanted["email"]).first()
    return shopper.buyer if shopper else None
