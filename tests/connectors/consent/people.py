"""What people do on the Connected Accounts page, without a browser."""

from tests.support.cast import sweep


def press(cast, name, verb, service="crm", **form):
    """The page after a button, as text."""
    page = cast.signed_in(name).post(f"/connections/{service}/{verb}", form, follow=True)
    sweep()
    return page.text


def connect(cast, provider, name, service="crm", *, answer="yes", **form):
    client = cast.signed_in(name)
    address = client.post(f"/connections/{service}/connect", form)["Location"]
    page = client.get(provider.sign_in(address, name, answer), follow=True)
    sweep()
    return page.text


def outcome(cast, item):
    sweep()
    return cast.admin.read(item)["execution"]


def events(cast, prefix):
    return [event for event in cast.events() if event["type"].startswith(prefix)]
