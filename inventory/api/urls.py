from django.urls import include, path

from flashsale.web.fast import lanes
from flashsale.web.schema import described
from inventory.api import invitations, own_invitation, products, sales, stock

parts_of_a_sale = [
    path("products", products.ProductList.as_view(), name="products"),
    path("products/<int:pk>", products.ProductDetail.as_view(), name="product"),
    path("products/<int:pk>/picture", products.ProductPicture.as_view(), name="picture"),
    path("variants", products.VariantList.as_view(), name="variants"),
    path("variants/<path:sku>", products.VariantDetail.as_view(), name="variant"),
    path("stock", stock.SaleStock.as_view(), name="stock"),
    path("stock-changes", stock.StockChangeList.as_view(), name="stock-changes"),
    path("stock-changes/<int:pk>", stock.StockChangeDetail.as_view(), name="stock-change"),
    path("ledger", stock.Ledger.as_view(), name="ledger"),
    path("invitations", invitations.InvitationList.as_view(), name="invitations"),
    path("invitations/<slug:pk>", invitations.InvitationDetail.as_view(), name="invitation"),
    path(
        "invitation",
        described(
            lanes(GET=own_invitation.read_invitation, POST=own_invitation.use_code),
            own_invitation.describe,
        ),
        name="own-invitation",
    ),
]

urlpatterns = [
    path("sales", sales.SaleList.as_view(), name="sales"),
    path(
        "sales/<slug:slug>", lanes(sales.SaleDetail.as_view(), GET=sales.public_sale), name="sale"
    ),
    path("sales/<slug:slug>/", include(parts_of_a_sale)),
]
