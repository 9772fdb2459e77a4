"""What a mail server's refusal means."""

import re
from smtplib import SMTPRecipientsRefused

_ENHANCED_STATUS = re.compile(rb"\d\.\d+\.\d+")
# RFC 3463 and 7505: no such mailbox or domain, bad syntax, moved, disabled, takes no mail.
_ABOUT_THE_ADDRESS = {b"5.1.1", b"5.1.2", b"5.1.3", b"5.1.6", b"5.1.10", b"5.2.1"}


def is_bad_address(error: Exception) -> bool:
    """A recipient is also refused when the server will not relay for us, which can be mended."""
    return isinstance(error, SMTPRecipientsRefused) and all(
        _blames_address(code, text) for code, text in error.recipients.values()
    )


def _blames_address(code: int, text: bytes) -> bool:
    if status := _ENHANCED_STATUS.match(text):
        return status[0] in _ABOUT_THE_ADDRESS
    return code in (550, 551, 553)
