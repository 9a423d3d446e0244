"""Sets up users and photos on a disposable Immich server, with the methods of `FakeServer`."""

from uuid import uuid4

import httpx2


class RealServer:
    def __init__(self, url, admin_key):
        self.url = url
        self._http = httpx2.Client(base_url=f"{url}/api", timeout=60)
        self._admin_headers = {"x-api-key": admin_key}

    def close(self):
        self._http.close()

    def create_user(self):
        """Return the session headers of a new user."""
        login = {"email": f"{uuid4().hex}@example.org", "password": uuid4().hex}
        self._post("/admin/users", self._admin_headers, json=login | {"name": "tagkin test"})
        token = self._post("/auth/login", {}, json=login)["accessToken"]
        self._http.cookies.clear()
        return {"authorization": f"Bearer {token}"}

    def create_key(self, user, permissions):
        return self._post("/api-keys", user, json={"permissions": list(permissions)})["secret"]

    def upload_photo(self, user, data):
        times = dict.fromkeys(("fileCreatedAt", "fileModifiedAt"), "2024-05-01T12:00:00.000Z")
        return self._post("/assets", user, data=times, files={"assetData": ("a.jpg", data)})["id"]

    def _post(self, path, headers, **arguments):
        return self._http.post(path, headers=headers, **arguments).raise_for_status().json()
