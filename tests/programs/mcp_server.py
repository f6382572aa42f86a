"""An MCP server with tools that work and tools that misbehave. Arguments: a file that logs calls, and a mode."""

import json
import os
import signal
import sys
import time

LOG, MODE = sys.argv[1:]
NUMBER = {"type": "integer", "minimum": 1, "maximum": 9}
NOTHING = {"type": "object", "properties": {}}
SCHEMAS = {
    "add": {"type": "object", "properties": {"a": NUMBER, "b": NUMBER}, "required": ["a", "b"]},
    "evens": {"type": "object", "properties": {"n": {"multipleOf": 2}}},
    "bad\x1b[2Jname": NOTHING,
} | dict.fromkeys(["shout", "fail", "hang", "die", "garble", "flood"], NOTHING)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(method):
    send(id=method, method=method)
    return json.loads(sys.stdin.readline())


def call(name, arguments):
    with open(LOG, "a") as log:
        print(os.getpid(), name, json.dumps(arguments), file=log)
    if name == "hang":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(60)
    elif name == "die":
        sys.exit("out of \x1b[31mluck")
    elif name == "garble":
        return {"content": 7}
    elif name == "flood":
        print("x" * (17 << 20), end="", flush=True)
    elif name == "shout":
        print("noise" * 50_000, file=sys.stderr)  # More than a pipe holds.
        send(method="notifications/message", params={"level": "info", "data": "about to shout"})
        assert ask("ping")["result"] == {} and ask("sampling/createMessage")["error"]["code"] == -32601
    text = f"sum {sum(arguments.values())}" if name == "add" else "\x1b]0;title\x07\x9b2J[end]loud"
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


def serve():
    print("A banner, which is against the rules.", flush=True)
    ready = False
    while line := sys.stdin.readline():
        request = json.loads(line)
        method, parameters = request["method"], request.get("params", {})
        if method == "initialize" and MODE == "stateless":
            send(id=request["id"], error={"code": -32022, "message": "Unsupported protocol version"})
        elif method == "initialize":
            version = "1999-01-01" if MODE == "ancient" else "2025-06-18"
            send(id=request["id"], result={"protocolVersion": version, "capabilities": {"tools": {}}})
        elif method == "notifications/initialized":
            ready = True
        else:
            assert ready or parameters["_meta"]["io.modelcontextprotocol/protocolVersion"] == "2026-07-28"
            send(id=request["id"], result=result_of(method, parameters))


def result_of(method, parameters):
    if method == "server/discover":
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    if method == "tools/call":
        return call(parameters["name"], parameters["arguments"])
    tools = [{"name": name, "inputSchema": schema} for name, schema in SCHEMAS.items()]
    return {"tools": tools[:1]} if "cursor" in parameters else {"tools": tools[1:], "nextCursor": "last"}


if __name__ == "__main__":
    serve()
