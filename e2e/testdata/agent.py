"""The least that an agent is: it runs the commands that its model asks for, until the model asks for none."""

import json
import os
import subprocess
import urllib.request

TOOL = {"type": "function", "function": {"name": "bash", "parameters": {"type": "object"}}}

with open(os.environ["HYDRA_TASK_FILE"]) as task:
    messages = [{"role": "user", "content": task.read()}]
while True:
    body = json.dumps({"model": "any", "messages": messages, "tools": [TOOL]}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as response:
        reply = json.load(response)["choices"][0]["message"]
    messages.append(reply)
    if not reply.get("tool_calls"):
        break
    for call in reply["tool_calls"]:
        command = json.loads(call["function"]["arguments"])["command"]
        done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": done.stdout + done.stderr})
