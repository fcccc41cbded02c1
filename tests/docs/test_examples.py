"""Run the examples in the README and the manual. CONTRIBUTING.md explains how to write one.

Each page runs from top to bottom, in a scratch folder that holds the files of docs/examples.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
# These two pages show the commands of benchmarks, which take hours.
BENCHMARK_PAGES = {"results.md", "performance.md"}
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if page.name not in BENCHMARK_PAGES
]
EXAMPLE_FILES = ["edges.csv", "edges-june.csv", "nodes.csv", "teams.csv"]
# A dataset in a file such as edges.csv is named after its folder, so the pages show this name.
SCRATCH_FOLDER = "office"

SKIP_MARKER = re.compile(r"^# (?:Slow|Needs): ", re.MULTILINE)
FILE_MARKER = re.compile(r"# File: (\S+)\n")
# A transcript is a block that shows each command after a prompt, and then what it prints.
PROMPTS = {"console": "$ ", "pycon": ">>> "}
# Blocks in these languages are only shown, unless they name a file.
DATA_LANGUAGES = {"ini", "toml", "yaml", "text", "{include}"}
# The pages show this path in place of the scratch folder.
SHOWN_FOLDER = "/home/you/office"

SECONDS_OR_RUN_ID = re.compile(r"\b\d+\.\d+ s\b|\b[0-9a-f]{32}\b")
# auto's best candidates nearly tie, so the processor's rounding decides which of them leads. This
# matches the leader's name, and the number of candidates, which depends on the leaders.
LEADING_CANDIDATE = re.compile(r"Best of \d+ candidates: .*")
FRACTION_OR_PERCENTAGE = re.compile(r"(\d+\.\d+|\d+%)")
# Another processor can round a value to the next hundredth, which is the coarsest that is shown.
TOLERANCE = 0.011


class Reader:
    """Does what a page says, and remembers its Python variables from one block to the next."""

    def __init__(self, cli):
        self.cli = cli
        self.variables = {"__name__": "example"}

    def follow(self, language, block):
        """Run a block that shows no output, as far as its first Slow or Needs marker."""
        if marker := FILE_MARKER.match(block):
            Path(marker[1]).write_text(block, encoding="utf-8")
            return
        quick, *skipped = SKIP_MARKER.split(block, maxsplit=1)
        if language == "sh":
            for command in shell_commands(quick):
                self.shell(command)
            for command in shell_commands("".join(skipped)):
                self.check_options(command)
        elif language == "python":
            compile(block, "<example>", "exec")
            exec(quick, self.variables)
        else:
            assert language in DATA_LANGUAGES, f"Cannot run a block marked {language!r}."

    def replay(self, language, transcript):
        """Run a transcript's commands, and return it with their real output."""
        prompt = PROMPTS[language]
        run = self.shell if language == "console" else self.python_statement
        replayed = []
        for line in transcript.splitlines():
            if line.startswith(prompt):
                replayed += [line, *run(line.removeprefix(prompt)).splitlines()]
        text = "".join(f"{line.rstrip()}\n" for line in replayed)
        return text.replace(str(Path.cwd()), SHOWN_FOLDER)

    def shell(self, command):
        """Return what a command prints. graphclust runs in this process, to import it only once."""
        program, *arguments = shlex.split(command, comments=True)
        if program == "head":
            return subprocess.check_output([program, *arguments], text=True)
        assert program == "graphclust", f"Put a Slow or Needs marker above `{command}`."
        result = self.cli(*arguments)
        assert result.exit_code == 0, f"`{command}` failed: {result.exception!r}\n{result.output}"
        return result.output

    def check_options(self, command):
        """Check that a skipped command's options exist. With --help, it is parsed and not run."""
        if match := re.fullmatch(r"(?:\w+=\S+ )?(graphclust [^#]*).*", command):
            self.shell(f"{match[1]} --help")

    def python_statement(self, statement):
        """Return what the interactive interpreter would print for a statement."""
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(statement, "<example>", "single"), self.variables)
        return printed.getvalue()


def shell_commands(script):
    """Return a script's commands, with continued lines joined and comment lines left out."""
    lines = script.replace("\\\n", " ").splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")]


def code_blocks(markdown):
    """Return the language and the content of each fenced block."""
    fences = [token for token in MarkdownIt().parse(markdown) if token.type == "fence"]
    return [(fence.info.partition(" ")[0], fence.content) for fence in fences]


def same_output(shown, real):
    """Compare two outputs, allowing for spacing and for what varies between runs or machines."""
    shown_words, shown_numbers = words_and_numbers(shown)
    real_words, real_numbers = words_and_numbers(real)
    if shown_words != real_words:
        return False
    return real_numbers == pytest.approx(shown_numbers, abs=TOLERANCE)


def words_and_numbers(output):
    """Split an output into its words, which include whole numbers, and its other numbers."""
    output = SECONDS_OR_RUN_ID.sub("VARIES", output)
    output = LEADING_CANDIDATE.sub("VARIES", output)
    words = FRACTION_OR_PERCENTAGE.sub("NUMBER", output).split()
    numbers = [
        float(number.removesuffix("%")) / 100 if number.endswith("%") else float(number)
        for number in FRACTION_OR_PERCENTAGE.findall(output)
    ]
    return words, numbers


@pytest.fixture(scope="module")
def shared_services(quick_ray, tmp_path_factory):
    """One Ray and one MLflow store for all pages, since starting them takes most of the time."""
    store = tmp_path_factory.mktemp("store") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{store}")
        with quick_ray():
            yield


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_work_and_print_what_is_shown(page, cli, shared_services, monkeypatch):
    # With an experiment of its own, a page cannot depend on a run that another page made.
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", page.stem)
    Path(SCRATCH_FOLDER).mkdir()
    monkeypatch.chdir(SCRATCH_FOLDER)
    for name in EXAMPLE_FILES:
        shutil.copy(ROOT / "docs" / "examples" / name, name)
    reader = Reader(cli)
    for language, block in code_blocks(page.read_text(encoding="utf-8")):
        if language not in PROMPTS:
            reader.follow(language, block)
            continue
        real = reader.replay(language, block)
        if same_output(block, real):
            continue
        if os.environ.get("UPDATE_DOCS_OUTPUT"):
            markdown = page.read_text(encoding="utf-8")
            page.write_text(markdown.replace(f"{block}```", f"{real}```", 1), encoding="utf-8")
        else:
            assert real == block, "If the new output is right, run `make docs-output`."


@pytest.mark.parametrize(
    ("real", "is_same"),
    [
        (f"4 clusters, score 0.4669, merit  91%, 12.50 s, run {'b' * 32}", True),
        (f"5 clusters, score 0.4674, merit 92%, 0.17 s, run {'a' * 32}", False),
        (f"4 clusters, score 0.4974, merit 92%, 0.17 s, run {'a' * 32}", False),
        (f"4 clusters, score 0.4674, merit 82%, 0.17 s, run {'a' * 32}", False),
        ("4 clusters, score 0.4674, merit 92%, 0.17 s", False),
    ],
)
def test_outputs_may_differ_only_in_times_ids_and_last_digits(real, is_same):
    shown = f"4 clusters, score 0.4674, merit 92%, 0.17 s, run {'a' * 32}"
    assert same_output(shown, real) == is_same


def test_a_marker_skips_the_rest_of_a_block_but_its_options_are_still_checked(cli):
    reader = Reader(cli)
    reader.follow("sh", "graphclust plugin new one\n# Slow: why.\ngraphclust plugin new two\n")
    assert Path("one").exists()
    assert not Path("two").exists()
    with pytest.raises(AssertionError, match="No such option"):
        reader.follow("sh", "# Needs: a GPU.\ngraphclust tune agcdrr --no-such-option\n")
