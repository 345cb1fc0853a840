import json
import os
import subprocess
import sys

from mcp import Client, StdioServerParameters

from hindsight_core.cli.app import main

COMMAND = ["-m", "hindsight_core.cli", "mcp"]


async def test_the_real_client_retains_and_recalls_in_one_bank(folder, open_memory):
    arguments = [*COMMAND, "--bank", "alice", "--path", str(folder)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with Client(server) as client:
        assert "list_banks" not in [tool.name for tool in (await client.list_tools()).tools]
        await client.call_tool("retain", {"content": "Alice's ferret is called Zibbet"})
        assert "Zibbet" in (await client.call_tool("recall", {"query": "Her pet?"})).content[0].text
    assert [bank.id for bank in open_memory().banks.list()] == ["alice"]


def test_stdout_holds_only_the_protocol_and_the_end_of_input_ends_the_server(quick, folder):
    quick.retain("alice", "I keep bees")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    command = [sys.executable, *COMMAND, "--path", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        assert send(id=1, method="initialize", params=hello)["serverInfo"]["name"] == "hindsight-memory"
        send(method="notifications/initialized")
        assert (
            send(id=2, method="tools/call", params={"name": "list_banks"})["content"][0]["text"]
            == '["alice"]'
        )
        assert server.communicate()[0] == ""
    assert server.returncode == 0


def test_an_empty_bank_id_does_not_open_every_bank(capsys):
    assert main(["mcp", "--bank", ""]) == 2
    assert capsys.readouterr().out == ""
