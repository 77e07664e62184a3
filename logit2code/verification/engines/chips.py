"""Emulated microcontrollers: they score rows, and count what one prediction costs."""

import re
import statistics
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from logit2code.errors import EngineError, EngineMissingError
from logit2code.extras import library
from logit2code.model.links import Floats
from logit2code.targets.rendering import render
from logit2code.verification.engines.base import TIME_LIMIT, program, run_program

_SECTIONS = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
_RESULT_TYPES = {"float": "<f4", "double": "<f8", "uint16_t": "<u2"}
_PORT = 0x4000_0000


class Chip(ABC):
    name: str
    _unit: str
    _compiler: list[str]
    _size: str
    _row_bytes: int  # for the rows of one run

    @abstractmethod
    def _execute(self, folder: Path, sources: list[str]) -> list[int]:
        """Build verify_main.c with the sources, run it, and give the words that it emitted."""

    def run(
        self,
        folder: Path,
        sources: list[str],
        context: dict[str, Any],
        rows: list[str],
        fields: int,
    ) -> tuple[Floats, dict[str, int]]:
        """The answers as `host_driver.c.j2` lays them out, and the costs."""
        details = self._sizes(folder, sources, context)
        words: list[int] = []
        batch = max(self._row_bytes // (4 * fields), 1)
        for start in range(0, len(rows), batch):
            harness = render(
                "c/chip_driver.c.j2", rows=rows[start : start + batch], port=_PORT, **context
            )
            (folder / "verify_main.c").write_text(harness)
            *found, wrong = self._execute(folder, sources) or [1]
            if wrong:
                raise EngineError("it did not finish, or its self-test fails")
            words += found
        if len(words) % (2 * len(rows)):
            raise EngineError("it did not answer every row")
        pairs = np.array(words, "<u4").reshape(len(rows), -1, 2)
        table = pairs[:, 1:, 0].astype(np.int32).astype(float)
        width = context["width"]
        for column in [*range(1, 1 + width), *([width + 4] if context["card"] else [])]:
            table[:, column] = pairs[:, 1 + column].copy().view(_RESULT_TYPES[context["out"]])[:, 0]

        costs = pairs[table[:, 0] == 0, 0]
        if len(costs):
            time = int(statistics.median(costs[:, 0].tolist()))
            details = {self._unit: time, **details, "stack": int(costs[:, 1].max())}
        return table, details

    def _sizes(self, folder: Path, sources: list[str], context: dict[str, Any]) -> dict[str, int]:
        """Of the probability function linked alone, with the library code that it pulls in."""
        prefix = context["p"]
        entry = f"{prefix}_probability"
        if not sources:
            signature = f"int entry(const {prefix}_input *in, {context['out']} *out)"
            body = f"{{ return {entry}(in, out); }}"
            (folder / "entry.c").write_text(f'#include "{prefix}.h"\n{signature} {body}\n')
            sources, entry = ["entry.c"], "entry"
        command = [*self._compiler, *_SECTIONS, "-nostartfiles", f"-Wl,-e,{entry}", *sources]
        run_program([*command, "-lm", "-o", "alone.elf"], folder)
        line = run_program([self._size, "alone.elf"], folder).splitlines()[1]
        text, data, bss = map(int, line.split()[:3])
        return {"flash": text + data, "ram": data + bss}


class Cortex(Chip):
    _unit, _row_bytes = "instructions", 2_000_000
    _MEMORY, _RETURN = 0x0100_0000, 0x100

    def __init__(self, core: str, flags: list[str]) -> None:
        self.name, self._core = f"Cortex-{core.replace('M4', 'M4F')} (unicorn)", core
        self._compiler = [program("arm-none-eabi-gcc"), "-O2", "-mthumb", *flags]
        self._size, self._copy = program("arm-none-eabi-size"), program("arm-none-eabi-objcopy")
        self._symbols = program("arm-none-eabi-nm")
        self._unicorn = library("unicorn", "firmware")
        self._arm = library("unicorn.arm_const", "firmware")

    def _execute(self, folder: Path, sources: list[str]) -> list[int]:
        command = [*self._compiler, *_SECTIONS, "-nostartfiles", "-Wl,-e,main,-Ttext=0x8000"]
        run_program([*command, "verify_main.c", *sources, "-lm", "-o", "main.elf"], folder)
        run_program([self._copy, "-O", "binary", "main.elf", "main.bin"], folder)
        listing = run_program([self._symbols, "main.elf"], folder)
        [entry] = re.findall(r"(?m)^(\w+) T main$", listing)
        unicorn, arm = self._unicorn, self._arm
        # UC_MODE_MCLASS would ignore the model, and let an M0 run M4F code.
        chip = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        chip.ctl_set_cpu_model(getattr(arm, f"UC_CPU_ARM_CORTEX_{self._core}"))
        chip.mem_map(0, self._MEMORY)
        chip.mem_write(0x8000, (folder / "main.bin").read_bytes())
        chip.reg_write(arm.UC_ARM_REG_SP, self._MEMORY)
        chip.reg_write(arm.UC_ARM_REG_LR, self._RETURN | 1)
        meter = _Meter(chip, arm.UC_ARM_REG_SP)
        chip.mmio_map(_PORT, 0x1000, None, None, meter.written, None)
        chip.hook_add(unicorn.UC_HOOK_BLOCK, meter.entered)
        try:
            chip.emu_start(int(entry, 16) | 1, self._RETURN, timeout=TIME_LIMIT * 1_000_000)
        except unicorn.UcError as error:
            raise EngineError(f"the chip faulted: {error}") from error
        return meter.words


class _Meter:
    """Counts the instructions of each block that is entered between START and STOP."""

    def __init__(self, chip: Any, stack_register: int) -> None:
        self.words: list[int] = []
        self._chip, self._stack_register = chip, stack_register
        self._lengths: dict[tuple[int, int], int] = {}
        self._count = self._top = self._lowest = 0

    def entered(self, chip: Any, address: int, size: int, _: Any) -> None:
        if self._top:
            if (address, size) not in self._lengths:
                self._lengths[address, size] = _thumb_instructions(chip.mem_read(address, size))
            self._count += self._lengths[address, size]
            self._lowest = min(self._lowest, chip.reg_read(self._stack_register))

    def written(self, chip: Any, offset: int, size: int, value: int, _: Any) -> None:
        if offset == 0:
            self.words.append(value)
        elif offset == 4:
            self._count = 0
            self._top = self._lowest = chip.reg_read(self._stack_register)
        else:
            self.words += [self._count, self._top - self._lowest]
            self._top = 0


def _thumb_instructions(code: bytes) -> int:
    count = at = 0
    while at < len(code):
        at += 4 if code[at + 1] >> 3 >= 0b11101 else 2
        count += 1
    return count


class Avr(Chip):
    name, _unit, _row_bytes = "ATmega328P (simavr)", "cycles", 12_000

    def __init__(self) -> None:
        self._compiler = [program("avr-gcc"), "-Os", "-mmcu=atmega328p"]
        self._size, self._simulator = program("avr-size"), program("simavr")

    def _sizes(self, folder: Path, sources: list[str], context: dict[str, Any]) -> dict[str, int]:
        try:
            return super()._sizes(folder, sources, context)
        except EngineError as error:
            if "64-bit double" in str(error):
                raise EngineMissingError(
                    "this code needs a 64-bit double, and AVR has none"
                ) from error
            raise

    def _execute(self, folder: Path, sources: list[str]) -> list[int]:
        command = [*self._compiler, *_SECTIONS, "verify_main.c", *sources, "-lm", "-o", "main.elf"]
        run_program(command, folder)
        said = run_program(
            [self._simulator, "-m", "atmega328p", "-f", "16000000", "main.elf"], folder
        )
        return [int(word, 16) for word in re.findall(r"#([0-9a-f]{8})", said)]


CHIPS: dict[str, Callable[[], Chip]] = {
    "cortex-m0": lambda: Cortex("M0", ["-mcpu=cortex-m0"]),
    "cortex-m4f": lambda: Cortex(
        "M4", ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]
    ),
    "atmega328p": Avr,
}
