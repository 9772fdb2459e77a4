"""An ordinary Firefox, driven by WebDriver BiDi. Playwright needs a build of its own."""

import json
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.support.services import Process, eventually, free_port

# The visible element of a kind that has this text, once the page has loaded.
FIND = """(selector, text) => {
  const fits = (each) => each.checkVisibility() && each.textContent.includes(text);
  const found = document.readyState === "complete" && document.querySelectorAll(selector);
  const element = found && [...found].find(fits);
  if (element) element.scrollIntoView({ block: "center", behavior: "instant" });
  return element;
}"""


@contextmanager
def started_firefox(program, profile):
    port = free_port()
    # All but loopback goes to a proxy that is not there, so Firefox reaches none of its services.
    preferences = {"network.proxy.type": 1, "network.connectivity-service.enabled": False}
    for scheme in ("http", "ssl"):
        preferences[f"network.proxy.{scheme}"] = "127.0.0.1"
        preferences[f"network.proxy.{scheme}_port"] = free_port()
    preferences |= {"network.proxy.failover_direct": False, "network.proxy.allow_bypass": False}
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", port]
    process = Process(command, profile / "firefox.log", port)
    try:
        process.start()
        eventually(lambda: "WebDriver BiDi listening" in process.output())
        with connect(f"ws://127.0.0.1:{port}/session", proxy=None, open_timeout=60) as socket:
            yield Firefox(socket)
    finally:
        process.kill()


class Firefox:
    """One tab. Clicks and keys are real input, not events made by a script."""

    def __init__(self, socket):
        self._socket, self._ids = socket, count(1)
        self._must("session.new", capabilities={})
        self._tab = self._must("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._must("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def find(self, selector, text=""):
        """Waits for the element. A look fails while one page gives way to the next."""

        def look():
            answer = self._call(
                "script.callFunction",
                functionDeclaration=FIND,
                arguments=[{"type": "string", "value": value} for value in (selector, text)],
                target={"context": self._tab},
                awaitPromise=False,
            )
            return answer.get("result", {}).get("result", {}).get("sharedId")

        return eventually(look)

    def click(self, selector, text=""):
        origin = {"type": "element", "element": {"sharedId": self.find(selector, text)}}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [move, *presses])

    def type(self, selector, text):
        self.click(selector)
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self._perform("key", keys)

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._must("input.performActions", context=self._tab, actions=[source])

    def _must(self, method, **params):
        answer = self._call(method, **params)
        assert answer["type"] == "success", answer
        return answer["result"]

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        return json.loads(self._socket.recv(timeout=120))
