"""The examples in the README and the docs run, each page's in order in an empty folder.

A block of text or SQL straight after a block of commands is their output.
LOGIT2CODE_UPDATE_GOLDEN=1 writes those outputs, and the README's query, afresh.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import need_program

import logit2code as l2c

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("examples/**/*.md")),
]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def commands(block):
    """Each command's words, and the exit status that a comment on its line promises."""
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith(("logit2code ", "sqlite3 ", "cat ")):
            status = re.search(r"# exits with (\d)", line)
            yield (
                shlex.split(line.partition(" > ")[0], comments=True),
                int(status[1]) if status else 0,
            )


def pages(having):
    return pytest.mark.parametrize(
        "page", list(filter(having, PAGES)), ids=lambda page: str(page.relative_to(ROOT))
    )


def run(arguments, folder, status=0):
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{arguments}\n{done.stdout}{done.stderr}"
    return done.stdout


def output_of(words, status, folder):
    if words[0] == "cat":
        return (folder / words[1]).read_text(encoding="utf-8")
    if words[0] == "sqlite3":
        return run([need_program("sqlite3"), *words[1:]], folder, status)
    if "verify" in words:
        need_program("clang" if "clang" in words else "cc")
    return run([sys.executable, "-m", *words], folder, status)


def comparable(text):
    """The words and the numbers, without what depends on the machine or on the last bits."""
    text = re.sub(r"\b[0-9a-f]{16}\b|SQLite [\d.]+", "", text)
    parts = re.split(r"(\d+(?:\.\d+)?(?:e[-+]\d+)?)", text)
    return [part.split() for part in parts[::2]], [float(part) for part in parts[1::2]]


def check_shown(page, shown):
    """`shown` pairs the span of each block in the page with the text that it should hold."""
    text = page.read_text(encoding="utf-8")
    for (start, end), real in reversed(shown):
        if os.environ.get("LOGIT2CODE_UPDATE_GOLDEN"):
            text = text[:start] + re.sub(r"(?m) +$", "", real.strip("\n")) + "\n" + text[end:]
            page.write_text(text, encoding="utf-8", newline="\n")
            continue
        (words, numbers), (real_words, real_numbers) = comparable(text[start:end]), comparable(real)
        assert words == real_words, real
        assert numbers == pytest.approx(real_numbers, rel=1e-6, abs=1e-12), real


@pages(lambda page: blocks(page, "python"))
def test_python_examples(page, tmp_path):
    code = "\n".join(blocks(page, "python"))
    if "to_c(" in code:
        need_program("cc")
    run([sys.executable, "-c", code], tmp_path)


@pages(lambda page: any(commands("".join(blocks(page, "sh")))))
def test_command_examples(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    pattern = r"(?ms)^```sh\n(.*?)^```\n(?:\n```(?:text|sql)\n(.*?)^```)?"
    shown = []
    for block in re.finditer(pattern, page.read_text(encoding="utf-8")):
        printed = [output_of(words, status, tmp_path) for words, status in commands(block[1])]
        if block[2] is not None:
            shown.append((block.span(2), "".join(printed)))
    check_shown(page, shown)


def test_the_query_in_the_readme_is_that_of_its_first_command():
    table = l2c.read_table(ROOT / "examples" / "breast_cancer.csv", "diagnosis")
    query = l2c.to_sql(l2c.fit(table.frame, "diagnosis")).text
    block = re.search(r"(?ms)^```sql\n(.*?)^```", PAGES[0].read_text(encoding="utf-8"))
    check_shown(PAGES[0], [(block.span(1), re.sub(r"(?m)^--.*\n", "", query))])


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pages(bool)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
