"""What a user does in Immich, by plain HTTP that shares no code with the client under test."""

import io
import random
import time

import httpx2
from PIL import Image

COLORS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "the condition timed out"
        time.sleep(0.03)


class Account:
    """A new user of `server`. Photos are addressed by their keys in tagkin."""

    def __init__(self, server):
        self.server, self.url, self.user = server, server.url, server.create_user()
        headers = {"x-api-key": self.create_key(["all"])}
        self.http = httpx2.Client(base_url=f"{self.url}/api", headers=headers, timeout=60)
        self._random = random.Random(0)

    def create_key(self, permissions):
        return self.server.create_key(self.user, permissions)

    def request(self, method, path, **body):
        return self.http.request(method, path, json=body or None).raise_for_status()

    def upload_photos(self, colors):
        keys = []
        for color in colors:
            image, data = Image.new("RGB", (64, 48), COLORS[color]), io.BytesIO()
            image.paste(Image.frombytes("RGB", (8, 8), self._random.randbytes(192)))
            image.save(data, "JPEG")
            keys.append(f"{self.url}/photos/{self.server.upload_photo(self.user, data.getvalue())}")
        for key in keys:
            wait_until(lambda key=key: self.get_asset(key)["thumbhash"])
        return keys

    def get_asset(self, key):
        return self.request("GET", f"/assets/{get_id(key)}").json()

    def get_tags(self, key):
        return {tag["value"] for tag in self.get_asset(key)["tags"]}

    def add_tags(self, keys, *paths):
        """Tag `keys`, wait for the server's jobs, and return the tags' ids."""
        ids = [tag["id"] for tag in self.request("PUT", "/tags", tags=paths).json()]
        self._edit_tags(keys, "PUT", "/tags/assets", tagIds=ids, assetIds=list(map(get_id, keys)))
        return ids

    def remove_tag(self, key, path):
        (tag,) = self.request("PUT", "/tags", tags=[path]).json()
        self._edit_tags([key], "DELETE", f"/tags/{tag['id']}/assets", ids=[get_id(key)])

    def trash_photo(self, key):
        self.request("DELETE", "/assets", ids=[get_id(key)])

    def set_visibility(self, key, visibility):
        self.request("PUT", "/assets", ids=[get_id(key)], visibility=visibility)

    def share_library(self, partner):
        """Show this user's photos in the timeline of the account `partner`."""
        own_id, partner_id = (a.request("GET", "/users/me").json()["id"] for a in (self, partner))
        self.request("POST", "/partners", sharedWithId=partner_id)
        partner.request("PUT", f"/partners/{own_id}", inTimeline=True)

    def _edit_tags(self, keys, method, path, **body):
        times = {key: self.get_asset(key)["updatedAt"] for key in keys}
        self.request(method, path, **body)
        for key in keys:
            wait_until(lambda key=key: self.get_asset(key)["updatedAt"] != times[key])


def get_id(key):
    return key.rpartition("/")[2]
