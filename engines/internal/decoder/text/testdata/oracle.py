"""Reads a model's folder, texts and chats as JSON, and prints what transformers and tokenizers make of them.

The package trl is here only for its copies of the publishers' chat templates.
"""

import json
import sys
from datetime import datetime
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from unittest.mock import Mock, patch

from jinja2 import TemplateError
from tokenizers import Tokenizer

# Templates need no PyTorch, and transformers takes seconds to import it if it can.
sys.modules["torch"] = None  # type: ignore[assignment]
from transformers import AutoTokenizer


def render(tokenizer: Any, template: str | None, chat: dict[str, Any]) -> str | None:
    try:
        prompt: str = tokenizer.apply_chat_template(
            chat["Messages"],
            chat_template=template,
            tokenize=False,
            add_generation_prompt=chat["AddGenerationPrompt"],
            **chat["Variables"],
        )
    except TemplateError:
        return None
    return prompt


@patch("transformers.utils.chat_template_utils.datetime", Mock(now=lambda: datetime(2024, 7, 26)))
def main() -> None:
    given = json.load(sys.stdin)
    tokenizer = AutoTokenizer.from_pretrained(given["Folder"])
    templates = Path(str(distribution("trl").locate_file("trl/chat_templates")))
    sources = {name: (templates / f"{name}.jinja").read_text() if name else None for name in given["Templates"]}
    plain: Any = Tokenizer.from_file(given["Folder"] + "/tokenizer.json")
    json.dump(
        {
            "Sources": sources,
            "Prompts": {name: [render(tokenizer, source, chat) for chat in given["Chats"]] for name, source in sources.items()},
            "Tokens": [plain.encode(text).ids for text in given["Texts"]],
            "Decoded": [plain.decode(ids, skip_special_tokens=False) for ids in given["Replies"]],
        },
        sys.stdout,
    )


if __name__ == "__main__":
    main()
