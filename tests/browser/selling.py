"""What a merchant does through the API meanwhile."""

from datetime import UTC, datetime, timedelta


def orders_of(deployment, sale):
    return deployment.api("GET", "orders", params={"sale": sale}).json()["results"]


def from_now(**length):
    return (datetime.now(UTC) + timedelta(**length)).isoformat()


def change(deployment, sale, **terms):
    answer = deployment.api("PATCH", f"sales/{sale}", json=terms)
    assert answer.is_success, answer.text


def restock(deployment, sale, *lines):
    answer = deployment.api("POST", f"sales/{sale}/stock", json=lines)
    assert answer.is_success, answer.text


def amend(deployment, order, action, **body):
    return deployment.api("POST", f"orders/{order['id']}/{action}", json=body)


def statuses(deployment, sale):
    return sorted((order["sku"], order["status"]) for order in orders_of(deployment, sale))
