"""What a shopper does in the storefront."""

import email
import email.policy
import re

from playwright.sync_api import expect

from tests.support.services import eventually

PHONE = {"width": 375, "height": 667}


def mailed_code(deployment, mailbox):
    """The latest sign-in code in the deployment's folder of mail, if any."""
    for path in sorted((deployment.directory / "data/mail").glob("*"), reverse=True):
        message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        if message["To"] == mailbox and (code := sign_in_code(message.get_payload())):
            return code
    return None


def sign_in_code(text):
    found = re.search(r"^[A-Z]{4}-?[A-Z]{4}(?=\r?$)", str(text), re.MULTILINE)
    return found and found[0]


def sign_in(page, deployment, address, read_code=None, link="Sign in"):
    """From a page with a "Sign in" link, and back to it. `read_code` reads another mailbox."""
    page.get_by_role("link", name=link).click()
    finish_signing_in(page, address, read_code or (lambda: mailed_code(deployment, address)))


def finish_signing_in(page, address, read_code):
    earlier = read_code()
    page.get_by_label("E-mail address").fill(address)
    page.get_by_role("button", name="Send me a code").click()
    page.get_by_label("Code").fill(eventually(lambda: (code := read_code()) != earlier and code))
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(lambda url: "/accounts/" not in url)


def buy(page, size, press="Buy"):
    expect(button(page, press)).to_be_enabled()  # until then the sizes may move under the pointer
    page.get_by_role("radio", name=re.compile(rf"^{re.escape(size)}\b")).check()
    button(page, press).click()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def ticket(page):
    """The latest order on the page."""
    return page.locator(".ticket").first


def agree(page, name):
    button(page, name).click()
    button(page, "Yes").click()


def block_websockets(page):
    page.context.route_web_socket("**/ws/**", lambda socket: socket.close())
