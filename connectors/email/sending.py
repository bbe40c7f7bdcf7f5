import smtplib
from contextlib import suppress

from django.core.mail import EmailMessage, get_connection

from connectors.failures import Failed, OutcomeUnknown, TryAgain
from trust.jobs import free_connection


def send_mail(message: EmailMessage) -> None:
    """Send through EMAIL_URL, raising a `Failure` that says whether the mail can have left."""
    free_connection()
    connection = get_connection()
    try:
        connection.open()
    except smtplib.SMTPAuthenticationError:
        raise Failed("The mail server refused the sign-in in EMAIL_URL.") from None
    except OSError as error:
        raise TryAgain(f"Could not reach the mail server ({type(error).__name__}).") from None
    try:
        connection.send_messages([message])
    except smtplib.SMTPRecipientsRefused as error:
        passing = all(code < 500 for code, _ in error.recipients.values())
        raise (TryAgain if passing else Failed)(f"The mail server refused {', '.join(error.recipients)}.") from None
    except smtplib.SMTPResponseException as error:
        raise (TryAgain if error.smtp_code < 500 else Failed)(f"The mail server answered {error.smtp_code}.") from None
    except OSError as error:
        raise OutcomeUnknown(f"The mail server stopped answering while sending ({type(error).__name__}).") from None
    finally:
        with suppress(OSError):  # the outcome is known by now, however the goodbye goes
            connection.close()
