"""A phone's network, which can fail without a word."""


class Network:
    """While it is cut, requests fail, and sockets stay open but bring nothing."""

    def __init__(self):
        self.is_cut = self.are_sockets_silent = False

    def attach(self, page):
        page.clock.install()  # so that a test can skip the page's waits
        page.route("**/api/**", lambda route: route.abort() if self.is_cut else route.fallback())
        page.route_web_socket("**/ws/**", self._relay)

    def _relay(self, socket):
        def pass_on(message):
            if not (self.is_cut or self.are_sockets_silent):
                socket.send(message)

        socket.connect_to_server().on_message(pass_on)


def wake(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
