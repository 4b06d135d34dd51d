"""`explain`."""

import argparse

from .arguments import Commands, add_command, add_json, add_model, typed_text
from .inputs import load_text_model
from .terminal import to_json


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "explain", explain)
    add_model(parser)
    parser.add_argument("text", nargs="+", type=typed_text, metavar="TEXT", help="a context, and then the token")
    parser.add_argument("--bos", action="store_true", help="put <s> before the text")
    parser.add_argument("--eos", action="store_true", help="explain </s> after the text")
    add_json(parser)


def explain(arguments: argparse.Namespace) -> None:
    """Show how the probability of a text's last token comes about."""
    model = load_text_model(arguments.model, arguments)
    tokens = ["<s>"] * arguments.bos + model.tokenize(" ".join(arguments.text)) + ["</s>"] * arguments.eos
    if not tokens:
        raise ValueError("the text has no tokens; give a context and then the token to explain")
    result = model.explain(tokens[-1], tokens[:-1])
    print(to_json(vars(result) | {"rows": [row._asdict() for row in result.rows]}) if arguments.json else result)
