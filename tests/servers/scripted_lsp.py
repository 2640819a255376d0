"""A language server that does as a file's text says. It appends each method that it hears to `heard`."""

import json
import os
import sys

is_pulled = sys.argv[1] == "pull"
texts: dict[str, str] = {}


def send(**message: object) -> None:
    body = json.dumps({"jsonrpc": "2.0", **message})
    print(f"Content-Length: {len(body)}\r\n\r\n{body}", end="", flush=True)


def diagnostics(text: str) -> list[dict]:
    def at(line: int) -> dict:
        return {"start": {"line": line, "character": 0}, "end": {"line": line, "character": 1}}

    severities = {"error": 1, "warning": 2}
    lines = [(number, line) for number, line in enumerate(text.splitlines()) if line in severities]
    return [{"range": at(number), "severity": severities[line], "message": f"an {line}"} for number, line in lines]


def publish(uri: str, text: str, version: int | None) -> None:
    send(method="textDocument/publishDiagnostics", params={"uri": uri, "version": version, "diagnostics": diagnostics(text)})


print("a banner", flush=True)
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    method, params = message.get("method"), message.get("params") or {}
    with open(os.path.expanduser("~/heard"), "a") as heard:
        print(method, file=heard)
    document = params.get("textDocument", {})
    if method == "initialize":
        provider = {"interFileDependencies": True, "workspaceDiagnostics": False}
        send(id=message["id"], result={"capabilities": {"diagnosticProvider": provider} if is_pulled else {}})
    elif method in ("textDocument/didOpen", "textDocument/didChange"):
        text = texts[document["uri"]] = params.get("contentChanges", [document])[0]["text"]
        if "crash" in text:
            sys.exit("out of cheese")
        elif "stale" in text:
            publish(document["uri"], "", document["version"] - 1)
        elif "busy" in text:
            send(method="$/progress", params={"token": 1, "value": {"kind": "begin", "title": "checking"}})
        elif not is_pulled:
            for other in range(7):
                publish(f"{document['uri']}.{other}", "error" if "spread" in text else "", None)
            publish(document["uri"], text, document["version"])
    elif method == "textDocument/diagnostic":
        send(id=message["id"], result={"kind": "full", "items": diagnostics(texts[document["uri"]])})
    elif method == "shutdown":
        send(id=message["id"], result=None)
    elif method == "exit":
        break
