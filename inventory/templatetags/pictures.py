from django import template

from inventory.files.pictures import addresses_by_width
from inventory.files.resizing import FULL_WIDTH

register = template.Library()


@register.filter
def srcset(address: str, max_width: int = FULL_WIDTH) -> str:
    """The sizes of a product's picture, from its address. Empty if it has only the one."""
    sizes = addresses_by_width(address).items()
    return ", ".join(f"{sized} {width}w" for width, sized in sizes if width <= max_width)
