"""A loopback server with the behaviour of Immich 3.1.0 that tagkin depends on."""

import hashlib
import json
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit
from uuid import uuid4

JOB_SECONDS = 0.05
_PERMISSIONS = {
    ("GET", "users"): "user.read",
    ("GET", "tags"): "tag.read",
    ("PUT", "tags"): "tag.create",
    ("GET", "assets"): "asset.read",
    ("POST", "search"): "asset.read",
}


class FakeServer:
    """A tag call queues a job that replaces the asset's tags by those of its sidecar.

    The sidecar gets the tags of the first call, so calls made before the job has run are lost.
    """

    def __init__(self):
        self.assets, self.tags, self.keys, self.images = {}, {}, {}, {}
        self.read_only_ids, self.partnerships = set(), set()
        self.sidecars = {}
        self.failure_statuses = []
        self.crash_statuses = []
        """If set, the next tag call queues no job. It and the requests after it get these."""
        self.redirect_url = None
        self.is_paused = False
        self.request_count = 0
        self._jobs = {}
        self._lock = threading.Lock()
        self._http = _HttpServer(("127.0.0.1", 0), _Handler)
        self._http.fake = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def create_user(self):
        return str(uuid4())

    def create_key(self, user, permissions):
        self.keys[key := uuid4().hex] = user, list(permissions)
        return key

    def upload_photo(self, user, data):
        with self._lock:
            self.images[asset_id := str(uuid4())] = data
            self.assets[asset_id] = {
                "id": asset_id,
                "ownerId": user,
                "updatedAt": _get_timestamp(),
                "localDateTime": "2024-05-01T12:00:00.000Z",
                "checksum": hashlib.sha1(data).hexdigest(),
                "thumbhash": "AAAA",
                "isTrashed": False,
                "visibility": "timeline",
                "exifInfo": {"make": None, "latitude": None},
                "people": [],
                "tags": [],
            }
        return asset_id

    def handle_request(self, method, path, key, body):
        with self._lock:
            self.request_count += 1
            self._run_jobs()
            if self.failure_statuses:
                return self.failure_statuses.pop(), {}
            if self.redirect_url:
                return 307, {}
            if key not in self.keys:
                return 401, {}
            user, permissions = self.keys[key]
            parts = path.split("/")[2:]
            required = _PERMISSIONS.get((method, parts[0]))
            if parts[-1] == "thumbnail":
                required = "asset.view"
            elif parts[0] == "tags" and parts[-1] == "assets":
                required = "tag.asset"
            if required and not {required, "all"} & set(permissions):
                return 403, {}
            try:
                result = self._route(method, parts, user, permissions, body)
            except KeyError:
                return 400, {}
            if required == "tag.asset" and self.crash_statuses:
                self.failure_statuses, self.crash_statuses = self.crash_statuses, []
                return self.failure_statuses.pop(), {}
            return 200, result

    def _route(self, method, parts, user, permissions, body):
        match method, *parts:
            case "GET", "api-keys", "me":
                return {"permissions": permissions}
            case "GET", "users", "me":
                return {"id": user}
            case "GET", "tags":
                return list(self.tags.values())
            case "PUT", "tags":
                return [self._upsert_tag(value) for value in body["tags"]]
            case "DELETE", "tags", tag_id:
                del self.tags[tag_id]
            case "POST", "search", "metadata":
                return {"assets": self._search(user, body)}
            case "GET", "assets", asset_id:
                asset = self.assets[asset_id]
                return asset | {"tags": [self.tags[t] for t in asset["tags"] if t in self.tags]}
            case "GET", "assets", asset_id, "thumbnail":
                return self.images[asset_id]
            case "DELETE", "assets":
                for asset_id in body["ids"]:
                    self.assets[asset_id].update(isTrashed=True, updatedAt=_get_timestamp())
            case "PUT", "assets":
                for asset_id in body.pop("ids"):
                    self.assets[asset_id].update(body, updatedAt=_get_timestamp())
            case "POST", "partners":
                pass
            case "PUT", "partners", partner_id:
                self.partnerships.add((partner_id, user))
            case "PUT", "tags", "assets":
                counts = (
                    self._set_tags(id_, {*self.assets[id_]["tags"], *body["tagIds"]})
                    for id_ in body["assetIds"]
                )
                return {"count": sum(counts)}
            case "DELETE", "tags", tag_id, "assets":
                return [
                    {"success": bool(self._set_tags(id_, {*self.assets[id_]["tags"]} - {tag_id}))}
                    for id_ in body["ids"]
                ]
            case _:
                raise KeyError(parts)
        return {}

    def _upsert_tag(self, value):
        if "/" in value:
            self._upsert_tag(value.rpartition("/")[0])
        tag = next((tag for tag in self.tags.values() if tag["value"] == value), None)
        tag = tag or {"id": str(uuid4()), "value": value}
        return self.tags.setdefault(tag["id"], tag)

    def _search(self, user, query):
        page, size = query["page"], query["size"]
        matches = [
            {name: value for name, value in asset.items() if name != "tags"}
            for asset in self.assets.values()
            if (asset["ownerId"] == user or (asset["ownerId"], user) in self.partnerships)
            and not (asset["isTrashed"] or asset["visibility"] == "locked")
            and asset["updatedAt"] >= query.get("updatedAfter", "")
        ]
        items = matches[(page - 1) * size : page * size]
        next_page = str(page + 1) if len(matches) > page * size else None
        return {"items": items, "total": len(items), "nextPage": next_page}

    def _set_tags(self, asset_id, tag_ids):
        asset = self.assets[asset_id]
        previous, asset["tags"] = asset["tags"], sorted(tag_ids)
        change_count = len(tag_ids ^ set(previous))
        if change_count and not self.crash_statuses:
            sidecar_tags = previous if asset_id in self.read_only_ids else asset["tags"]
            self._jobs.setdefault(asset_id, (time.monotonic() + JOB_SECONDS, sidecar_tags))
        return change_count

    def _run_jobs(self):
        for asset_id, (due_time, sidecar_tags) in list(self._jobs.items()):
            if due_time <= time.monotonic() and not self.is_paused:
                self.assets[asset_id].update(tags=sidecar_tags, updatedAt=_get_timestamp())
                self.sidecars[asset_id] = {self.tags[tag_id]["value"] for tag_id in sidecar_tags}
                del self._jobs[asset_id]


def _get_timestamp():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _HttpServer(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        fake = self.server.fake
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        path, key = urlsplit(self.path).path, self.headers.get("x-api-key")
        status, result = fake.handle_request(self.command, path, key, body)
        data = result if isinstance(result, bytes) else json.dumps(result).encode()
        self.send_response(status)
        if fake.redirect_url:
            self.send_header("location", fake.redirect_url + self.path)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *arguments):
        pass
