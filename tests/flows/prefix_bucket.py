"""A mock of an S3 bucket on loopback, as Amazon serves it to credentials for some prefixes.

Such a policy allows s3:ListBucket only for those prefixes, and the object actions only below them.
"""

import threading
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape


def etag(content):
    return f'"{md5(content).hexdigest()}"'


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", etag(body))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def refuse(self, status, code, message):
        self.reply(
            status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
        )

    def answer(self):
        bucket, url = self.server, urlsplit(self.path)
        key, query = unquote(url.path)[1:].partition("/")[2], parse_qs(url.query)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = key or query.get("prefix", [""])[0]
        if not asked.startswith(bucket.prefixes):
            bucket.denied.append((self.command, asked))
            self.refuse(403, "AccessDenied", "Access Denied")
        elif not key:
            listed = "".join(
                f"<Contents><Key>{escape(name)}</Key><Size>{len(content)}</Size>"
                f"<ETag>{etag(content)}</ETag></Contents>"
                for name, content in sorted(bucket.objects.items())
                if name.startswith(asked)
            )
            self.reply(200, f"<ListBucketResult>{listed}</ListBucketResult>".encode())
        elif self.command == "PUT":
            bucket.objects[key] = body
            self.reply(200)
        elif self.command == "DELETE":
            del bucket.objects[key]
            self.reply(204)
        elif key not in bucket.objects:
            self.refuse(404, "NoSuchKey", "The specified key does not exist.")
        elif self.command == "GET" and key in bucket.archived:
            message = "The operation is not valid for the object's storage class"
            self.refuse(403, "InvalidObjectState", message)
        else:
            self.reply(200, bucket.objects[key])

    do_GET = do_HEAD = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


class PrefixBucket(ThreadingHTTPServer):
    def __init__(self, prefixes):
        super().__init__(("127.0.0.1", 0), Handler)
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.prefixes, self.objects, self.archived, self.denied = prefixes, {}, set(), []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
