from django import template
from django.utils.html import format_html

from inventory.files.pictures import addresses_by_width

register = template.Library()

# A phone would take the full size for its dense screen. So a narrow screen is told of a width
# that comes to at most 800 of its own pixels.
SIZES = (
    "(min-width: 60rem) 40rem, (min-resolution: 3dppx) 200px, (min-resolution: 2dppx) 265px, 400px"
)


@register.simple_tag
def responsive(address: str) -> str:
    """An <img>'s `srcset` and `sizes` for a product's picture. Empty if it has only one size."""
    sizes = addresses_by_width(address)
    if not sizes:
        return ""
    srcset = ", ".join(f"{sized} {width}w" for width, sized in sizes.items())
    return format_html(' srcset="{}" sizes="{}"', srcset, SIZES)
