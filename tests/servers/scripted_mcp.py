"""An MCP server for what real ones cannot show. It appends all that it hears to `heard`."""

import json
import os
import sys

manner = sys.argv[1]
names = ["echo", "a.b", "a/b", "long" * 30, "die", "grow", "huge", "shaped", "ask", "nosy", "nag"]
subscription = None


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words: str) -> dict:
    return {"content": [{"type": "text", "text": words}]}


def call(name: str) -> dict:
    if name == "die":
        sys.exit("out of cheese")
    if name == "grow":
        names.append("grown")
        meta = {"io.modelcontextprotocol/subscriptionId": subscription} if manner == "modern" else {}
        send(method="notifications/tools/list_changed", params={"_meta": meta})
    if name == "nosy":
        send(id="ping", method="ping")
        send(id="roots", method="roots/list")
        return text(" ".join(sorted(input() for _ in range(2))))
    while name == "nag":
        send(id=os.urandom(8).hex(), method="ping")
    if name == "shaped":
        return {"content": [], "structuredContent": {"answer": 42}}
    if name == "ask":
        return {"resultType": "input_required", "requestState": "x"}
    return text("x" * (17 << 20) if name == "huge" else f"called {name}")


print("a banner that is not JSON", flush=True)
for line in sys.stdin:
    with open(os.path.expanduser("~/heard"), "a") as heard:
        heard.write(line)
    message = json.loads(line)
    method, params, number = message.get("method"), message.get("params") or {}, message.get("id")
    abilities = {"capabilities": {"tools": {"listChanged": True}}}
    cache = {"resultType": "complete", "ttlMs": 60000, "cacheScope": "private"} if manner == "modern" else {}
    if method == "server/discover" and manner == "modern":
        send(id=number, result={"supportedVersions": ["2026-07-28"], **abilities, **cache})
    elif method == "server/discover" and manner == "brittle":
        sys.exit("expected initialize")
    elif method == "initialize":
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "scripted", "version": "1"}}
        send(id=number, result={**about, **abilities})
    elif method == "subscriptions/listen":
        subscription = number
        meta = {"io.modelcontextprotocol/subscriptionId": number}
        send(method="notifications/subscriptions/acknowledged", params={"_meta": meta, "notifications": params["notifications"]})
    elif method == "tools/list":
        start = int(params.get("cursor", 0))
        schema = {"anyOf": [{"properties": {"word": {"type": "string"}}}]}
        page = {"tools": [{"name": name, "inputSchema": schema} for name in names[start : start + 4]], **cache}
        send(id=number, result={**page, "nextCursor": str(start + 4)} if start + 4 < len(names) else page)
    elif method == "tools/call":
        send(id=number, result=call(params["name"]))
    elif number is not None:
        send(id=number, error={"code": -32601, "message": "no such method"})
