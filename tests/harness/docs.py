"""The manual's pages, and the code that they show."""

import re
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def shell_lines():
    """Each with its page's name."""
    return [(page.name, line) for page in PAGES for block in code_blocks(page, "sh")
            for line in block.replace("\\\n", "").splitlines() if line.strip()]
