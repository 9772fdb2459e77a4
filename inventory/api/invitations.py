"""A sale's invitations, for the shop."""

from typing import Annotated, Any

import msgspec
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flashsale.accounts.buyers import PlainText
from flashsale.web.problems import Problem
from flashsale.web.schema import array_of
from inventory import invitations
from inventory.api.views import SalePartView
from inventory.models import Invitation


class NewInvitation(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """One of `email`, `buyer` (your own id for a customer), or `code` with `max_buyers`."""

    email: str | None = None
    buyer: PlainText | None = None
    code: str | None = None
    max_buyers: Annotated[int, msgspec.Meta(ge=1)] | None = None

    def invitee(self) -> invitations.Invitee:
        match self.email, self.buyer, self.code, self.max_buyers:
            case str(email), None, None, None:
                return invitations.by_email(email)
            case None, str(buyer), None, None:
                return invitations.by_shops_id(buyer)
            case None, None, str(code), int(max_buyers):
                return invitations.by_code(code, max_buyers)
        raise ValidationError("Give one of `email`, `buyer`, or `code` with `max_buyers`.")


class InvitationsAdded(msgspec.Struct):
    added: int  # the others were there already


class InvitationSerializer(serializers.ModelSerializer[Invitation]):
    class Meta:
        model = Invitation
        fields = ["id", "kind", "invitee", "max_buyers", "buyers"]


@extend_schema(tags=["invitations"])
class InvitationView(SalePartView[Invitation]):
    queryset = Invitation.objects.none()  # for its model
    serializer_class = InvitationSerializer

    def get_queryset(self) -> QuerySet[Invitation]:
        return self.sale.invitations.all()


@extend_schema_view(get=extend_schema(operation_id="list_invitations", summary="List invitations"))
class InvitationList(InvitationView, generics.ListAPIView[Invitation]):
    @extend_schema(
        operation_id="invite",
        summary="Invite addresses and buyers, and add codes",
        description="Nothing is stored if any is wrong. Sending a list again does no harm.",
        request=array_of(NewInvitation),
        responses=InvitationsAdded,
    )
    def post(self, request: Request, slug: str) -> Response:
        return Response({"added": invitations.invite(self.sale.pk, _invitees(request.data))})


@extend_schema_view(
    delete=extend_schema(operation_id="delete_invitation", summary="Take an invitation back")
)
class InvitationDetail(InvitationView, generics.DestroyAPIView[Invitation]):
    pass


def _invitees(data: Any) -> list[invitations.Invitee]:
    try:
        given = msgspec.convert(data, Annotated[list[NewInvitation], msgspec.Meta(min_length=1)])
    except msgspec.ValidationError as error:
        raise Problem(422, "invalid", f"{error}.") from None
    invitees = []
    for index, each in enumerate(given):
        try:
            invitees.append(each.invitee())
        except ValidationError as error:
            raise Problem(422, "invalid", f"{error.messages[0]} - at `$[{index}]`.") from None
    return invitees
