"""A price list as a WSGI application. Its profile shows where a request's time goes, in Python and in C."""

import gzip
import json
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

PRODUCTS = [{"sku": f"P{number:05}", "cents": number * 7919 % 50000} for number in range(1500)]
DISCOUNTED = [f"P{number:05}" for number in range(0, 1500, 3)]


class Catalogue:
    def is_discounted(self, sku: str) -> bool:
        # The fault to find: a search through a list, for every product. A set would do it at once.
        return sku in DISCOUNTED

    def price(self, product: dict[str, Any]) -> Decimal:
        amount = Decimal(product["cents"]) / 100
        return amount * Decimal("0.9") if self.is_discounted(product["sku"]) else amount

    def listing(self) -> list[dict[str, str]]:
        return [{"sku": str(product["sku"]), "price": str(self.price(product))} for product in PRODUCTS]


def application(environ: dict[str, Any], start_response: Callable[..., object]) -> Iterable[bytes]:
    body = gzip.compress(json.dumps(Catalogue().listing()).encode(), compresslevel=6)
    start_response("200 OK", [("Content-Type", "application/json"), ("Content-Encoding", "gzip")])
    return [body]
