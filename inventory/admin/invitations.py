"""A sale's invitations: the list, and the form that takes many at once."""

from contextlib import suppress
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from flashsale.accounts.mailboxes import mailbox_of
from inventory.admin.parts import PartOfSaleAdmin, SaleFilter
from inventory.invitation_lists import read_invitees, text_of_file
from inventory.invitations import CODE, MAX_BUYERS_OF_A_CODE, delete_invitations, plain_code
from inventory.models import Invitation

MAX_FILE_MEGABYTES = 64


class InviteForm(forms.Form):
    kind = forms.ChoiceField(
        label=_("The list has"),
        choices={
            Invitation.Kind.EMAIL: _("E-mail addresses"),
            Invitation.Kind.CODE: _("Codes, one in each row"),
            Invitation.Kind.BUYER: _("Your own server's ids for buyers, one in each row"),
        },
        initial=Invitation.Kind.EMAIL,
        widget=widgets.UnfoldAdminRadioSelectWidget,
    )
    text = forms.CharField(
        label=_("Paste it"), required=False, widget=widgets.UnfoldAdminTextareaWidget({"rows": 6})
    )
    file = forms.FileField(
        label=_("Or upload it"),
        required=False,
        help_text=_("CSV or plain text. Use a file for more than 50,000."),
        widget=widgets.UnfoldAdminFileFieldWidget,
    )
    max_buyers = forms.IntegerField(
        label=_("Buyers for each code"),
        initial=1,
        min_value=1,
        max_value=MAX_BUYERS_OF_A_CODE,
        help_text=_("Unless its row says otherwise, as in MEMBERS, 500."),
        widget=widgets.UnfoldAdminIntegerFieldWidget,
    )

    def clean_file(self) -> str:
        if (file := self.cleaned_data["file"]) is None:
            return ""
        if file.size > MAX_FILE_MEGABYTES * 2**20:
            raise ValidationError(_("A list may be at most %d MB.") % MAX_FILE_MEGABYTES)
        return text_of_file(file.read())

    def clean(self) -> None:
        if self.errors:
            return
        given = self.cleaned_data
        self.invitees = [
            invitee
            for text in (given["text"], given["file"])
            for invitee in read_invitees(text, given["kind"], given["max_buyers"])
        ]
        if not self.invitees:
            raise ValidationError(_("Paste a list, or choose a file."))


@admin.register(Invitation)
class InvitationAdmin(PartOfSaleAdmin):
    menu = ("People", "mail")
    list_before_template = "admin/inventory/invitation/heading.html"
    list_display = ["invitee", "kind", "sale", "uses", "link"]
    list_display_links = None
    list_select_related = ["sale"]
    list_filter = [SaleFilter, "kind"]
    search_fields = ["invitee"]
    ordering = ["pk"]
    actions = ["take_back"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False  # the sale's page `invite` takes whole lists

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        # Django's own deletion would list and log each of half a million.
        actions: dict[str, Any] = super().get_actions(request)
        actions.pop("delete_selected", None)
        return actions

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Invitation], search_term: str
    ) -> tuple[QuerySet[Invitation], bool]:
        """Also by any spelling of an address or a code."""
        found, _may_repeat = super().get_search_results(request, queryset, search_term)
        spellings = [plain_code(search_term)]
        with suppress(ValidationError):
            spellings.append(mailbox_of(search_term))
        return (found | queryset.filter(invitee__in=spellings) if search_term else found), False

    @admin.action(description=_("Take back the selected invitations"), permissions=["delete"])
    def take_back(self, request: HttpRequest, queryset: QuerySet[Invitation]) -> None:
        count = f"{delete_invitations(queryset):,}"
        self.message_user(request, _("Invitations taken back: %s. Orders stay.") % count)

    @admin.display(description=_("used by"))
    def uses(self, invitation: Invitation) -> str:
        if invitation.kind != CODE:
            return ""
        return str(_("%(buyers)s of %(max_buyers)s") % vars(invitation))

    @admin.display(description=_("link"))
    def link(self, invitation: Invitation) -> str:
        if invitation.kind != CODE:
            return ""
        return f"{settings.SITE_URL}{invitation.sale.get_absolute_url()}?code={invitation.invitee}"
