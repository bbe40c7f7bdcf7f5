from connectors.actions import Action, Call, register
from connectors.credentials import connector_options
from connectors.email.actions import OWN_MAIL_SERVER, send_by_smtp
from connectors.email.messages import MAIL_SCHEMA, MAIL_SUMMARY, mail_problems
from connectors.failures import Failed
from trust.configuration import Configuration
from trust.jsondata import JSON

SCHEMA = MAIL_SCHEMA | {
    "properties": MAIL_SCHEMA["properties"] | {"draft": {"title": "Save as a draft", "type": "boolean"}}
}


def _send(call: Call) -> JSON:
    options = connector_options(call.configuration, "gmail")
    if options is None or options.transport != "smtp":
        raise Failed("Gmail is not set up. Add `gmail: {transport: smtp}` to connectors.yaml.")
    if call.input.get("draft"):
        raise Failed("A draft cannot be made over SMTP, so nothing was sent.")
    return send_by_smtp(call)


@register("gmail.send")
def gmail_send(configuration: Configuration) -> Action:
    return Action(
        id="gmail.send",
        name="Send an email with Gmail",
        summary=MAIL_SUMMARY,
        input_schema=SCHEMA,
        destination=OWN_MAIL_SERVER,
        check=mail_problems,
        run=_send,
    )
