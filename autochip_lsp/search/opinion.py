"""A model's opinion on a question about rival fixes. It is shown beside the question, and decides nothing."""

import re

from autochip_lsp.design.design_file import read_designs
from autochip_lsp.design.project import Project
from autochip_lsp.models import Message, Model, ProviderError, Request
from autochip_lsp.rivals import Question
from autochip_lsp.search.cost_tracker import CostTracker

_SYSTEM = (
    "You are given the specification and ports of a Verilog module, and a question about what it should do. Go by the "
    "specification alone. Think briefly, then end with the line `Answer: VALUE`, where VALUE is one of the choices, or "
    "with `Answer: unsure` if the specification does not say."
)
_ANSWER = re.compile(r"answer\W{0,5}?(-?\w+)", re.IGNORECASE)


async def ask_opinion(project: Project, question: Question, model: Model, costs: CostTracker) -> str:
    """Return a sentence, or nothing if there is no spec, the budget does not cover it, or the model cannot say."""
    name = question.module
    path = project.design.path if name == project.design.name else project.units[name].path
    spec = next((design.spec for design in read_designs(path, project.texts[path]) if design.name == name), "")
    ports, labels = project.interface_of(name), [option.label for option in question.options]
    if not spec.strip() or ports is None:
        return ""
    prompt = f"{spec}\n\n```verilog\n{ports.header}\n```\n\n{question.text}\nChoices: {', '.join(labels)}."
    request = Request((Message("system", _SYSTEM), Message("user", prompt)), model.reply_tokens(0))
    for reservation in costs.reserve_round(model, request, 1, None):
        try:
            await model.prepare()
            said = _ANSWER.findall((await costs.ask("opinion", model, request, reservation)).text)
        except ProviderError:
            return ""
        finally:
            costs.release([reservation])
        if said and said[-1].lower() in labels:
            return f"In the opinion of {model.name}, from the spec, the answer is {said[-1].lower()}."
    return ""
