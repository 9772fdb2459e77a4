"""Users, groups, API keys and failed sign-ins."""

from typing import Any

from allauth.account.admin import EmailAddress
from allauth.mfa.admin import Authenticator
from allauth.socialaccount.admin import SocialAccount, SocialApp, SocialToken
from axes.models import AccessAttempt
from django import forms
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, Permission, User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from unfold import forms as unfold_forms
from unfold.widgets import (
    UnfoldAdminCheckboxSelectMultipleWidget,
    UnfoldAdminSelectWidget,
    UnfoldAdminTextInputWidget,
)

from flashsale.accounts.blocks import block
from flashsale.accounts.buyers import MAX_BUYER_LENGTH, BuyerKind, kind_of
from flashsale.accounts.mailboxes import domain_of, mailbox_of, readable
from flashsale.accounts.models import ApiKey, Block
from flashsale.web.admin import ModelAdmin, posted
from flashsale.web.links import badge, go_to, link, url_of

admin.site.unregister(
    [User, Group, EmailAddress, Authenticator, SocialAccount, SocialApp, SocialToken]
)


def name_tried(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """What failed sign-ins are counted by. Names match in any case, so they count in any case."""
    given = credentials or request.POST
    return str(given.get("username") or given.get("email") or "").casefold()[:255]


class PermissionsField(forms.ModelMultipleChoiceField[Permission]):
    def label_from_instance(self, obj: Permission) -> str:
        return obj.name


class TicksPermissions(ModelAdmin):
    """Offers those of things that have a page, as boxes to tick."""

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        options = {
            "label": capfirst(db_field.verbose_name),
            "required": False,
            "widget": UnfoldAdminCheckboxSelectMultipleWidget,
        }
        if db_field.related_model is Group:
            return forms.ModelMultipleChoiceField(Group.objects.order_by("name"), **options)
        with_a_page = [model._meta.model_name for model in self.admin_site._registry]
        useful = Permission.objects.filter(content_type__model__in=with_a_page)
        return PermissionsField(useful, **options)


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin[User], TicksPermissions):
    menu = ("People", "person")
    menu_position = 1
    form = unfold_forms.UserChangeForm
    add_form = unfold_forms.UserCreationForm
    change_password_form = unfold_forms.AdminPasswordChangeForm
    list_display = ["username", "email", "is_staff", "is_active", "second_factor", "last_login"]
    search_fields = ["username", "email"]
    ordering = ["-pk"]
    readonly_fields = ["last_login", "date_joined"]
    actions = ["remove_second_factors"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        factors = Authenticator.objects.filter(user=OuterRef("pk"))
        return super().get_queryset(request).annotate(has_second_factor=Exists(factors))

    @admin.display(description=_("second factor"), boolean=True)
    def second_factor(self, user: Any) -> bool:
        return bool(user.has_second_factor)

    @admin.action(description=_("Remove their second factors"), permissions=["change"])
    def remove_second_factors(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users:
            Authenticator.objects.filter(user=user).delete()
            self.log_change(request, user, "Removed the second factors")
        messages.success(request, _("They can sign in without one, and set up a new one."))


@admin.register(Group)
class GroupAdmin(TicksPermissions):
    menu = ("People", "group")
    menu_position = 2
    ordering = ["name"]


@admin.register(AccessAttempt)
class FailedSignInAdmin(ModelAdmin):
    menu = ("People", "lock")
    menu_title = _("failed sign-ins")
    list_display = ["username", "ip_address", "failures_since_start", "attempt_time"]
    list_display_links = None
    fields = ["username", "ip_address"]
    ordering = ["-attempt_time"]
    actions = ["unlock"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    @admin.action(description=_("Let them try again"), permissions=["delete"])
    def unlock(self, request: HttpRequest, attempts: QuerySet[Any]) -> None:
        attempts.delete()
        messages.success(request, _("They can sign in again."))


class BlockForm(forms.Form):
    who = forms.CharField(
        label=_("Who"),
        help_text=_("An e-mail address, a domain such as example.com, or a buyer such as shop:12."),
        widget=UnfoldAdminTextInputWidget,
    )
    note = forms.CharField(
        label=_("Note"), max_length=200, required=False, widget=UnfoldAdminTextInputWidget
    )

    def clean_who(self) -> dict[str, str]:
        who: str = self.cleaned_data["who"]
        is_buyer = kind_of(who) in list(BuyerKind) and who.partition(":")[2]
        if is_buyer and len(who) <= MAX_BUYER_LENGTH:
            return {"buyer": who}
        if "@" in who.removeprefix("@"):
            return {"email": mailbox_of(who)}
        return {"domain": domain_of(who)}


@admin.register(Block)
class BlockAdmin(ModelAdmin):
    menu = ("People", "block")
    menu_position = 0
    list_display = ["who", "kind", "note", "by", "created_at"]
    list_display_links = None
    fields = readonly_fields = list_display
    search_fields = ["value", "note"]
    ordering = ["-pk"]
    actions = ["lift"]

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        actions: dict[str, Any] = super().get_actions(request)
        actions.pop("delete_selected", None)  # it would list every account that a block has caught
        return actions

    @admin.display(description=_("who"))
    def who(self, blocked: Block) -> str:
        return readable(blocked.value) if blocked.kind == Block.Kind.EMAIL else blocked.value

    @admin.action(description=_("Lift these blocks"), permissions=["delete"])
    def lift(self, request: HttpRequest, blocks: QuerySet[Block]) -> None:
        self.log_deletions(request, blocks)
        blocks.delete()
        messages.success(request, _("They can order again. What they lost is not given back."))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = BlockForm(posted(request), initial={"who": request.GET.get("who")})
        if not form.is_valid():
            return self.ask(
                request,
                str(_("New block")),
                text=_(
                    "Their new orders are refused in every sale, and their draw entries and places "
                    "on waiting lists end. What they have won stands until you cancel it."
                ),
                form=form,
                button=_("Block"),
                danger=True,
                back=url_of(Block, "changelist"),
            )
        whom, note = form.cleaned_data["who"], form.cleaned_data["note"]
        self.log_addition(request, block(**whom, by=request.user.get_username(), note=note), "")
        messages.success(request, _("They are blocked."))
        return go_to(Block, "changelist")


class ApiKeyForm(forms.ModelForm[ApiKey]):
    class Meta:
        model = ApiKey
        fields = ["name", "scope"]
        labels = {"scope": _("What it may do")}
        help_texts = {"name": _("Who will use it, such as “Web shop”.")}
        widgets = {"name": UnfoldAdminTextInputWidget, "scope": UnfoldAdminSelectWidget}

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if ApiKey.objects.filter(name=name, revoked_at=None).exists():
            raise ValidationError(_("A live key has this name. Revoke it, or pick another name."))
        return name


@admin.register(ApiKey)
class ApiKeyAdmin(ModelAdmin):
    menu = ("Connections", "key")
    menu_position = 1
    list_display = ["name", "hint", "scope", "created_at", "state"]
    list_display_links = None
    fields = readonly_fields = ["name", "hint", "scope", "created_at", "revoked_at"]
    ordering = ["-pk"]

    def get_urls(self) -> list[URLPattern]:
        return [self.page(self.revoke, "accounts.change_apikey"), *super().get_urls()]

    def get_list_display(self, request: HttpRequest) -> list[str]:
        may_revoke = request.user.has_perm("accounts.change_apikey")
        return [*self.list_display, "revoke_link"] if may_revoke else self.list_display

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    @admin.display(description=_("state"))
    def state(self, key: ApiKey) -> str:
        return badge(_("Revoked")) if key.revoked_at else badge(_("Live"), "success")

    @admin.display(description="")
    def revoke_link(self, key: ApiKey) -> str:
        return "" if key.revoked_at else link(url_of(key, "revoke"), _("Revoke"))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = ApiKeyForm(posted(request))
        if not form.is_valid():
            return self.ask(
                request,
                str(_("New API key")),
                text=_("A key lets your shop's own server place orders and read their results."),
                form=form,
                button=_("Create key"),
                back=url_of(ApiKey, "changelist"),
            )
        # Shown in this very answer: a message would pass through a cookie or the session table.
        key = form.instance.issue()
        self.log_addition(request, form.instance, "")
        return self.render(request, "admin/accounts/new_key.html", title=form.instance, key=key)

    def revoke(self, request: HttpRequest, key: ApiKey) -> HttpResponse:
        if request.method == "GET":
            return self.ask(
                request,
                _("Revoke “%(name)s”?") % {"name": key},
                text=_("Whatever uses this key stops working within seconds, and for good."),
                button=_("Revoke"),
                danger=True,
                back=url_of(ApiKey, "changelist"),
            )
        if not key.revoked_at:
            key.revoke()
            self.log_change(request, key, "Revoked")
        messages.success(request, _("The key is revoked."))
        return go_to(ApiKey, "changelist")
