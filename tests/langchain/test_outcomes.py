"""An agent learns from outcomes, with the real models. The cases are invented."""

import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, ToolException

from hindsight_core import Hindsight
from langchain_hindsight import HindsightMiddleware
from tests.langchain.chat_models import calling, model

# The task, the tool, the call that failed and its error, the call that worked and its result, a later task.
LESSONS = [
    ("Deploy the billing service to staging", "run", "shipit billing", "E41: lock is held",
     "shipit billing --steal-lock", "ok", "Can you roll out the new invoices build to the staging cluster?"),
    ("Get me last quarter's revenue by region", "sql", "SELECT * FROM rev", "relation rev does not exist",
     "SELECT * FROM fin.ledger_v2", "412 rows", "How much did we earn in each territory this year?"),
    ("Turn this lecture recording into an mp3", "shell", "ffmpeg -i a.mkv a.mp3", "exit 127",
     "avx -i a.mkv -o a.mp3", "exit 0", "Extract the audio from this interview video as an mp3"),
    ("Book a meeting room for Thursday's review", "api", "POST /v1/res", "HTTP 410",
     "POST /v3/holds", "HTTP 201", "Reserve somewhere for the team to meet on Monday"),
    ("Print the signed contract", "shell", "lp c.pdf", "no default destination",
     "lp -d floor2 c.pdf", "request id 88", "Print out the slides"),
]  # fmt: skip
# Wordings that share no word with the task.
FAR = [
    (*LESSONS[at][:-1], later)
    for at, later in [
        (2, "I need just the audio from the interview video"),
        (2, "Convert the podcast video to an audio file"),
        (4, "I'd like a paper copy of these slides"),
        (4, "Send these slides to the printer"),
    ]
]
OTHERS = [
    ("What's the weather in Oslo?", "weather", "Oslo", "3 degrees, sleet"),
    ("Translate 'good morning' into Finnish", "translate", "good morning", "hyvää huomenta"),
    ("How much is 90 dollars in euros?", "api", "GET /fx/usd/eur", "0.93"),
    ("Find a recipe for lentil soup", "search", "lentil soup", "Simmer red lentils with cumin and carrots"),
    ("How full is the disk?", "shell", "df -h", "71% used"),
    ("Set a timer for the tea", "timer", "4m", "started"),
    ("Who wrote Middlemarch?", "search", "Middlemarch author", "George Eliot"),
    ("How many people signed up?", "sql", "SELECT count(*) FROM users", "9120"),
    ("Play some jazz", "music", "jazz", "!no speaker is connected"),
    ("Run the unit tests", "run", "pytest -q", "88 passed"),
    ("When is the next train to Bruges?", "trains", "Bruges", "14:12, platform 6"),
    ("Add eggs to the shopping list", "lists", "add eggs", "added"),
    ("Where is my parcel?", "api", "GET /track/77", "!HTTP 503"),
    ("Dim the kitchen lights", "lights", "kitchen 30%", "done"),
    ("What's the square root of 1764?", "calculate", "sqrt(1764)", "42"),
    ("Tell Bo that I'm running late", "message", "Bo: running late", "delivered"),
    ("Which branch am I on?", "shell", "git branch --show-current", "main"),
    ("Did the Rovers win?", "search", "Rovers score", "They lost 1-2"),
]


def converse(client, bank_id, task, name="none", *steps):
    """A step is a command and its result, which starts with ! if it is an error."""

    def perform(command: str) -> str:
        if (result := dict(steps)[command]).startswith("!"):
            raise ToolException(result[1:])
        return result

    tool = StructuredTool.from_function(perform, name=name, description="A tool.", handle_tool_error=True)
    llm = model(*(calling(name, command=command) for command, _ in steps), "That's done.")
    memory = HindsightMiddleware(client=client, bank_id=bank_id, budget="low" if steps else "mid")
    create_agent(llm, [tool], middleware=[memory]).invoke({"messages": task}, {"thread_id": task})
    return llm.asked[0]


@pytest.fixture(scope="module")
def experienced(tmp_path_factory):
    """One bank for all the lessons: each has at least 18 conversations after it, and the others to beat."""
    with Hindsight(tmp_path_factory.mktemp("outcomes")) as client:
        for task, name, wrong, error, right, result, _ in LESSONS:
            converse(client, "ops", task, name, (wrong, f"!{error}"), (right, result))
        for task, name, command, result in OTHERS:
            converse(client, "ops", task, name, (command, result))
        yield client


@pytest.mark.parametrize("lesson", [*LESSONS, *FAR], ids=lambda lesson: lesson[-1][:20])
def test_a_failed_call_and_its_fix_reach_the_prompt_for_a_similar_task(experienced, lesson):
    _, name, wrong, error, right, result, later = lesson
    prompt = converse(experienced, "ops", later)
    experienced.documents.delete("ops", f"chat:{later}")
    assert f'{name}({{"command": "{wrong}"}}). It failed: {error}' in prompt
    assert f'{name}({{"command": "{right}"}}). Result: {result}' in prompt
    assert prompt.index(error) < prompt.index(right)
