"""A program that speaks the Agent Client Protocol, and does what its argument says."""

import json
import os
import sys
import time


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(method, **params):
    send(id="mine", method=method, params={"sessionId": "s", **params})
    return json.loads(sys.stdin.readline())


def tell(news, **fields):
    update = {"sessionUpdate": news, **fields}
    send(method="session/update", params={"sessionId": "s", "update": update})


def say(text):
    tell("agent_message_chunk", content={"type": "text", "text": text})


def may(kind, title, path=None):
    locations = [{"path": os.path.abspath(path)}] if path else []
    tell("tool_call", toolCallId=title, title=title, kind=kind, locations=locations)
    kinds = ["allow_always", "allow_once", "reject_once"]
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
    answer = ask("session/request_permission", toolCall={"toolCallId": title}, options=options)
    return answer["result"]["outcome"]["optionId"]


def write(path):
    return "result" in ask("fs/write_text_file", path=os.path.abspath(path), content="new\n")


def read(path, **window):
    answer = ask("fs/read_text_file", path=os.path.abspath(path), **window)
    return answer["result"]["content"] if "result" in answer else answer["error"]["code"]


def rights():
    answers = [
        may("read", "read", "../top.txt"),
        may("read", "read outside", "../../checkout/mine.txt"),
        may("edit", "edit", "a.txt"),
        may("edit", "edit outside", "../../checkout/mine.txt"),
        may("execute", "upslope_note"),
        may("fetch", "fetch"),
        may("other", "upslope_read"),
        may("other", "another_tool"),
        write("a.txt"),
        write("../../checkout/mine.txt"),
        write("../.git/config"),
        read("../top.txt", line=1, limit=1),
        read("../../checkout/mine.txt"),
        read("none.txt"),
    ]
    say(json.dumps(answers))


def answer_prompt(number, what):
    if what == "rights":
        rights()
    elif what == "unasked":
        tell("tool_call", toolCallId="1", title="make", kind="execute", status="completed")
    elif what == "gives-up" and number not in prompts[1:]:
        may("fetch", "fetch")
    elif what == "gives-up":
        say("Done without it")
    elif what == "dies":
        sys.exit("out of memory")
    elif what == "hangs":
        tell("usage_update", used=1, size=9, cost={"amount": 0.5, "currency": "USD"})
        time.sleep(600)
    elif what == "outside":
        write("../../checkout/mine.txt")
    elif what.startswith("{"):
        return send(id=number, error=json.loads(what))
    usage = {"totalTokens": 7, "inputTokens": 5, "outputTokens": 2}
    send(id=number, result={"stopReason": "end_turn", "usage": usage})


prompts = []
print("A banner that is no message", flush=True)
while line := sys.stdin.readline():
    request = json.loads(line)
    number, method = request["id"], request["method"]
    if method == "initialize":
        about = {"name": "scripted", "version": "1.2"}
        send(id=number, result={"protocolVersion": 1, "agentInfo": about})
    elif method == "session/new" and sys.argv[1] == "logged-out":
        send(id=number, error={"code": -32000, "message": "Authentication required"})
    elif method == "session/new":
        send(id=number, result={"sessionId": "s"})
    else:
        prompts.append(number)
        answer_prompt(number, sys.argv[1])
