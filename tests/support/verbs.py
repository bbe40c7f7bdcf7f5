"""What a test does to Countersign, whether that is in this process or another."""

import textwrap

import yaml


class Verbs:
    """The API under one token. Paths are relative to /api/v1/ unless they start with a slash."""

    def call(self, method, path, body=None, **query):
        raise NotImplementedError

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, body=None):
        return self.call("POST", path, body)

    def propose(self, action="billing.refund", input=None, **more):
        """The new item. With no input, a refund of 120."""
        input = {"amount": 120, "customer": "c-1"} if input is None else input
        response = self.post("reviews/propose", {"actionId": action, "input": input, **more})
        assert response.status_code in (200, 201), response.json()
        return response.json()

    def refund(self, amount, **more):
        return self.propose(input={"amount": amount, "customer": "c-1"}, **more)

    def decide(self, item, action="approve", **more):
        return self.post("reviews/decide", {"kind": item["kind"], "id": item["id"], "action": action, **more})

    def approve(self, item, **more):
        """The item afterwards."""
        response = self.decide(item, **more)
        assert response.status_code == 200, response.json()
        return response.json()["item"]

    def read(self, item):
        return self.get(f"reviews/{item['kind']}/{item['id']}").json()

    def on(self, item, verb, **body):
        return self.post(f"reviews/{item['kind']}/{item['id']}/{verb}", body)

    def start(self, slug, **input):
        response = self.post(f"workflows/{slug}", {"input": input})
        assert response.status_code == 201, response.json()
        return response.json()


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            text = (
                textwrap.dedent(content).lstrip("\n")
                if isinstance(content, str)
                else yaml.safe_dump(content, sort_keys=False)
            )
            path.write_text(text, encoding="utf-8")
    return folder
