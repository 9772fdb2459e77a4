import socket
import threading

from tests.browser.shopping import sign_in_code
from tests.notifications.receivers import MailHandler, MailServer


class WatchedMailServer(MailServer):
    """It can refuse in words, hold its answers back, and hang up."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = WatchedHandler
        self.connections = []
        self.answering = threading.Event()
        self.answering.set()

    def hang_up(self):
        for connection in self.connections:
            connection.shutdown(socket.SHUT_RDWR)

    def codes(self, address):
        return [sign_in_code(message.get_content()) for message in self.to(address)]


class WatchedHandler(MailHandler):
    def handle(self):
        self.server.connections.append(self.request)
        super().handle()

    def reply(self, code):
        self.server.answering.wait()
        self.wfile.write(f"{code} Noted\r\n".encode())
