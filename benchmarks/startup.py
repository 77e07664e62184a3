"""Start-up time as a share of that of `import orbital`. The aim is at most a quarter.

python benchmarks/startup.py
"""

import subprocess
import sys
import time

COMMANDS = {
    "import orbital": ["-c", "import orbital"],
    "import logit2code": ["-c", "import logit2code"],
    "logit2code --help": ["-m", "logit2code", "--help"],
    "logit2code build --help": ["-m", "logit2code", "build", "--help"],
}


def seconds(arguments: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    rounds = [{name: seconds(command) for name, command in COMMANDS.items()} for _ in range(7)]
    best = {name: min(times[name] for times in rounds) for name in COMMANDS}
    for name, taken in best.items():
        print(f"{name:25} {taken:6.3f} s  {taken / best['import orbital']:5.2f}")


if __name__ == "__main__":
    main()
