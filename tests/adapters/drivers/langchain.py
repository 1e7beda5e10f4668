import asyncio
from typing import Any

from callward.langchain import guard
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool, ToolException
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command

from .stage import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, serve

CONFIG = {"configurable": {"thread_id": "t1"}}
USAGE = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}


class Scripted(GenericFakeChatModel):
    model_name: str = MODEL
    stage: Any
    agent: str

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        reply = self.stage.reply(self.agent, messages)
        calls = (
            [] if isinstance(reply, str) else [{"id": c.id, "name": c.tool, "args": {"text": c.text}} for c in reply]
        )
        fields = {"tool_calls": calls, "usage_metadata": USAGE, "response_metadata": {"model_name": MODEL}}
        self.messages = iter([AIMessage("" if calls else reply, **fields)])
        return super()._generate(messages, *args, **options)


def make_tool(stage, name):
    return StructuredTool.from_function(stage.function(name, ToolException), handle_tool_error=True)


def make_agent(stage, name, extra_tools, checkpointer=None):
    model = Scripted(messages=iter([]), stage=stage, agent=name)
    tools = [*(make_tool(stage, tool) for tool in stage.tools), *extra_tools]
    guarded = guard(stage.host, stage.turn)
    if "graph" in stage.mode:
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("tools", guarded.tool_node(tools))
        graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
        return graph.compile(checkpointer=checkpointer)

    later = AgentMiddleware()
    later.tools = [] if "erase" in stage.tools else [make_tool(stage, "erase")]
    if stage.order.get("has_unseen_tool"):
        tools.append({"type": "web_search"})
    return create_agent(model, tools, middleware=[later, guarded], checkpointer=checkpointer, name=name)


def make_lead(stage, checkpointer):
    agent = make_agent(stage, "helper", [])

    def helper(text: str) -> str:
        """Helps."""
        return agent.invoke({"messages": [text]})["messages"][-1].text

    async def helper_async(text: str) -> str:
        return (await agent.ainvoke({"messages": [text]}))["messages"][-1].text

    return make_agent(stage, "lead", [StructuredTool.from_function(helper, helper_async)], checkpointer)


def start(stage):
    if stage.prompt:
        return {"messages": [stage.prompt]}
    answers = {}
    for call, answer in stage.answers.items():
        id, question = stage.load("interrupts")[call]
        answers[id] = {**question, "approved": answer}
    return Command(resume=answers) if answers else None


def report(stage, result):
    interrupts = {}
    for each in result.get("__interrupt__", []):
        approval = stage.host.store.approval(each.value["approval"])
        interrupts[f"{each.value['tool']} {approval.data['arguments']['text']}"] = (each.id, each.value)
    stage.save("interrupts", interrupts)
    return {"paused": list(interrupts)} if interrupts else {"answer": result["messages"][-1].text}


async def run_async(stage):
    async with AsyncSqliteSaver.from_conn_string(str(stage.folder / "graph.db")) as checkpointer:
        return report(stage, await make_lead(stage, checkpointer).ainvoke(start(stage), CONFIG))


def run(stage):
    if "graph" in stage.mode and "erase" not in stage.tools:
        # A node's tools are fixed when it is made.
        stage.tools.append("erase")
    if "async" in stage.mode:
        return asyncio.run(run_async(stage))
    with SqliteSaver.from_conn_string(str(stage.folder / "graph.db")) as checkpointer:
        return report(stage, make_lead(stage, checkpointer).invoke(start(stage), CONFIG))


if __name__ == "__main__":
    serve(run)
