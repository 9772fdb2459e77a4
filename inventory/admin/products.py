"""Products, with their pictures and their variants."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import URLPattern
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from unfold.admin import TabularInline
from unfold.forms import PaginationInlineFormSet
from unfold.widgets import UnfoldAdminImageFieldWidget, UnfoldAdminTextareaWidget

from flashsale.web.admin import OnlyChangesForm
from flashsale.web.links import go_to, link, url_of
from inventory.admin.ledger import adjust_stock
from inventory.admin.parts import PartOfSaleAdmin
from inventory.admin.variants import ADJUST, VariantForm
from inventory.files.pictures import UploadedPicture, addresses_by_width
from inventory.models import Product, Sale, Variant

VARIANTS_ADJUSTED_AT_ONCE = 200


class ProductForm(OnlyChangesForm):
    class Meta:
        help_texts = {
            "picture": _("JPEG, PNG, WebP or GIF, up to 20 MB. It is made small for shoppers.")
        }
        widgets = {
            "description": UnfoldAdminTextareaWidget({"rows": 3}),
            "picture": UnfoldAdminImageFieldWidget({"accept": "image/*"}),
        }

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        product = self.instance
        others = Product.objects.filter(sale=product.sale_id).exclude(pk=product.pk)
        if others.filter(name=name).exists():
            raise ValidationError(_("Another product of this sale has this name."))
        return name

    def clean_sale(self) -> Sale:
        self.instance.sale = self.cleaned_data["sale"]  # for the checks of name, SKUs and prices
        return self.instance.sale  # type: ignore[no-any-return]

    def clean_picture(self) -> Any:
        picture = self.cleaned_data["picture"]
        return picture.validated() if isinstance(picture, UploadedPicture) else picture


class VariantFormSet(PaginationInlineFormSet):  # type: ignore[misc]
    def add_fields(self, form: VariantForm, index: int | None) -> None:
        super().add_fields(form, index)
        form.instance.product = self.instance  # which knows the sale, even before it is saved

    def clean(self) -> None:
        super().clean()
        skus = Counter(getattr(form, "cleaned_data", {}).get("sku") for form in self.forms)
        if repeated := [sku for sku, times in skus.items() if sku and times > 1]:
            raise ValidationError(_("Two variants have the SKU %s.") % repeated[0])

    def save_existing(self, form: VariantForm, obj: Variant, commit: bool = True) -> Variant:
        form.store()
        return obj


class VariantInline(TabularInline):  # type: ignore[misc]
    model = Variant
    form = VariantForm
    formset = VariantFormSet
    verbose_name_plural = _("Variants: one for each size or colour")
    fields = ["sku", "label", "price", "archived"]
    ordering = ["pk"]
    hide_title = True
    can_delete = False
    per_page = 20

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).select_related("sale")

    def get_extra(self, request: HttpRequest, obj: Product | None = None, **kwargs: Any) -> int:
        return 0 if obj else 1


@admin.register(Product)
class ProductAdmin(PartOfSaleAdmin):
    menu = ("Catalogue", "apparel")
    menu_position = 1
    form = ProductForm
    fields = ["sale", "name", "description", "picture"]
    inlines = [VariantInline]
    list_display = ["thumbnail", "name", "sale", "contents"]
    list_display_links = ["thumbnail", "name"]
    list_select_related = ["sale"]
    search_fields = ["name"]
    ordering = ["pk"]

    def get_urls(self) -> list[URLPattern]:
        return [self.page(self.stock, ADJUST), *super().get_urls()]

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        # Before Django begins its transaction, which on SQLite holds up the sequencer.
        if upload := request.FILES.get("picture"):
            request.FILES["picture"] = UploadedPicture(upload)  # type: ignore[assignment]
        return super().changeform_view(request, *args, **kwargs)

    def get_list_display(self, request: HttpRequest) -> list[str]:
        columns = super().get_list_display(request)
        return [*columns, "stock_link"] if request.user.has_perm(ADJUST) else columns

    def get_readonly_fields(self, request: HttpRequest, obj: Product | None = None) -> list[str]:
        return ["sale"] if obj else []

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        came_from = QueryDict(request.GET.get("_changelist_filters"))
        return {"sale": request.GET.get("sale") or came_from.get("sale")}

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if isinstance(field, forms.ModelChoiceField):
            field.widget = field.widget.widget  # without the icons that add and edit sales
            field.queryset = Sale.objects.filter(archived=False).order_by("-pk")
        return field

    def has_delete_permission(self, request: HttpRequest, obj: Product | None = None) -> bool:
        was_on_sale = obj and obj.sale.published_at and obj.variants.exists()
        return not was_on_sale and super().has_delete_permission(request, obj)

    def response_post_save_add(self, request: HttpRequest, obj: Product) -> HttpResponse:
        if obj.variants.exists() and request.user.has_perm(ADJUST):
            return go_to(obj, "stock")
        return self.response_post_save_change(request, obj)

    @admin.display(description=_("picture"))
    def thumbnail(self, product: Product) -> str:
        if not product.picture:
            return str(_("Add a picture"))
        address = product.picture.url
        smallest = next(iter(addresses_by_width(address).values()), address)
        return format_html('<img class="bo-thumbnail" src="{}" alt="">', smallest)

    @admin.display(description=_("stock"))
    def contents(self, product: Product) -> str:
        counts = product.variants.aggregate(
            variants=Count("pk"), units=Sum("stock__available", default=0)
        )
        return (
            ngettext(
                "%(units)s available",
                "%(units)s available in %(variants)s variants",
                counts["variants"],
            )
            % counts
        )

    @admin.display(description="")
    def stock_link(self, product: Product) -> str:
        return link(url_of(product, "stock"), _("Add or withdraw"))

    def stock(self, request: HttpRequest, product: Product) -> HttpResponse:
        variants = product.variants.order_by("pk")[:VARIANTS_ADJUSTED_AT_ONCE]
        return adjust_stock(self, request, product.sale, variants)
