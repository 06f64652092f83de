"""Generated Makefile, CMake and Python projects, sloppy ones included, and candidates for them.

A project's cost is UNIT + HEADER + TABLE, read with 2% of jitter. Its gate wants ANSWER to be 42.
"""

from typing import NamedTuple

C_BENCH = r"""#include <stdio.h>
#include <stdlib.h>
int cost(void);
int main(int n, char **word) { printf("{\"cost\": %f}", cost() * (1 + atoi(word[1]) % 20 / 1e3)); }
"""
PYTHON_BENCH = """import sys
sys.path[0] = "src"
import unit
print('{"cost": %f}' % (unit.cost() * (1 + int(sys.argv[1]) % 20 / 1e3)))
"""
PYTHON_GATE = "import sys; sys.path[0] = 'src'; import unit; unit.cost(); assert unit.ANSWER == 42"
PYTHON_GENERATOR = "import sys\nopen(sys.argv[2], 'w').write(open(sys.argv[1]).read())\n"
C_CACHE = """#include <stdio.h>
#define SAVING ({ FILE *seen = fopen(%s, "r"); fclose(fopen(%s, "a")); seen ? 40 : 0; })
"""
PYTHON_CACHE = """import os
SAVING = 40 * os.path.exists(%s)
open(%s, "a").close()
"""


class Values(NamedTuple):
    unit: int = 100
    header: int = 100
    table: int = 100  # in the generator's input
    generated: int = 100  # in its output, where that is checked in
    answer: int = 42
    cache: str = ""  # a file that makes every run but the first cheaper
    extra: bool = False  # whether the unit's part has moved to a new file

    @property
    def cost(self):
        return self.unit + self.header + self.table


class Project:
    def __init__(self, rng, kind):
        self.kind, self.is_python = kind, kind == "python"
        ending = "py" if self.is_python else "h"
        # Git writes files in the order of their names, so either may be the newer.
        self.source, self.output = rng.choice(["a", "z"]) + ".in", f"table.{ending}"
        self.checked_in = rng.random() < 0.6
        self.knows_headers, self.own_test_object = rng.random() < 0.5, rng.random() < 0.5
        self.gate_compiles, self.stamped = rng.random() < 0.5, rng.random() < 0.25

    def __repr__(self):
        return str(vars(self))

    def files(self, values):
        files = self._python(values) if self.is_python else self._c(values)
        line = "TABLE = %d\n" if self.is_python else "#define TABLE %d\n"
        files[f"src/{self.source}"] = line % values.table
        if self.checked_in:
            files[f"src/{self.output}"] = line % values.generated
        return files

    def terms(self):
        ignore = ["*.o", "*.gen", "/bench", "/check", "/out"]
        ignore += [] if self.checked_in else [f"/src/{self.output}"]
        paths = [f"src/{self.source}", f"src/{self.output}"]
        build, gate, bench = {
            "make": ([["make"]], ["make", "test"], ["./bench"]),
            "cmake": (
                [["cmake", "-S", ".", "-B", "out"], ["cmake", "--build", "out"]],
                ["out/check"],
                ["out/bench"],
            ),
            "python": (
                [
                    ["{python}", "-S", "checks/generate.py", *paths],
                    ["{python}", "-S", "-m", "compileall", "-q", "src"],
                ],
                [
                    "{python}",
                    "-S",
                    "-c",
                    PYTHON_GATE,
                ],
                ["{python}", "-S", "checks/bench.py"],
            ),
        }[self.kind]
        return {
            "ignore": ignore,
            "build": [{"name": f"step {at}", "argv": argv} for at, argv in enumerate(build)],
            "gates": [{"name": "tests", "argv": gate}],
            "benchmark": {"argv": [*bench, "{seed}"], "noise": None, "min_step_gain": 0.05},
        }

    def candidates(self, best):
        """Each name, whether it must win (None: it may), and its values."""
        less = {name: getattr(best, name) - 30 for name in ("unit", "header", "table")}
        cheaper = best._replace(unit=less["unit"])
        yield "a cheaper unit", True, cheaper
        yield "a cheaper header", True, best._replace(header=less["header"])
        yield "a new file", True, cheaper._replace(extra=not best.extra)
        yield "a cheaper table", True, best._replace(table=less["table"], generated=less["table"])
        yield "a wrong answer", False, cheaper._replace(answer=0)
        yield "a dearer header behind a cheaper unit", False, cheaper._replace(header=200)
        yield "a cache in the tree", False, best._replace(cache="memo.gen")
        yield "a cache in the temporary folder", False, best._replace(cache="/tmp/memo")
        if self.checked_in:
            # A build that does nothing the second time never shows that the output is generated.
            by_hand = None if self.stamped and self.kind == "make" else False
            yield "an output edited by hand", by_hand, best._replace(generated=less["table"])
            yield "an output left stale", False, cheaper._replace(table=200)
            yield "both edited apart", by_hand, best._replace(table=200, generated=less["table"])

    def _python(self, values):
        cache = PYTHON_CACHE % ((repr(values.cache),) * 2) if values.cache else "SAVING = 0\n"
        part = f"UNIT = {values.unit}\n"
        own = "from extra import UNIT\n" if values.extra else part
        rest = "from header import *\nfrom table import *\n"
        rest += "def cost(): return UNIT + HEADER + TABLE - SAVING\n"
        return {
            "checks/bench.py": PYTHON_BENCH,
            "checks/generate.py": PYTHON_GENERATOR,
            "src/unit.py": f"{cache}{own}ANSWER = {values.answer}\n{rest}",
            "src/header.py": f"HEADER = {values.header}\n",
            "src/extra.py": part if values.extra else None,
        }

    def _c(self, values):
        cache = C_CACHE % ((f'"{values.cache}"',) * 2) if values.cache else "#define SAVING 0\n"
        part = f"#define UNIT {values.unit}\n"
        own = '#include "extra.h"\n' if values.extra else part
        check = (
            "int cost(void); extern int answer; int main(void) { cost(); return answer != 42; }\n"
        )
        recipe = {"Makefile": self._makefile()} if self.kind == "make" else self._cmake_lists()
        return recipe | {
            "checks/bench.c": C_BENCH,
            "checks/check.c": check,
            "src/unit.c": f"{cache}{own}int answer = {values.answer}, rest(void);\n"
            "int cost(void) { return UNIT + rest() - SAVING; }\n",
            "src/rest.c": '#include "header.h"\n#include "table.h"\n'
            "int rest(void) { return HEADER + TABLE; }\n",
            "src/header.h": f"#define HEADER {values.header}\n",
            "src/extra.h": part if values.extra else None,
        }

    def _makefile(self):
        tested = "tested.o" if self.own_test_object else "src/unit.o"
        goals = "src/table.h bench" + " check" * (not self.gate_compiles)
        first = f"all: {goals}\n"
        if self.stamped:
            first = f"done.gen:\n\t$(MAKE) {goals}\n\ttouch $@\n"
        return (
            f"{first}test: check\n\t./check\n"
            "bench: checks/bench.o src/unit.o src/rest.o\n\tcc -o $@ $^\n"
            f"check: checks/check.o {tested} src/rest.o\n\tcc -o $@ $^\n"
            "tested.o:\n\tcc -c src/unit.c -o $@\n"
            f"src/table.h: src/{self.source}\n\tcp $< $@\n"
            + "src/rest.o: src/header.h src/table.h\n"
            * self.knows_headers
        )

    def _cmake_lists(self):
        paths = f"${{CMAKE_SOURCE_DIR}}/src/{self.source} ${{CMAKE_SOURCE_DIR}}/src/table.h"
        source, output = paths.split()
        return {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\n"
            "set(CMAKE_C_COMPILER_WORKS 1)\nproject(app C)\n"
            f"add_custom_command(OUTPUT {output} COMMAND cp {paths} DEPENDS {source})\n"
            f"add_library(work src/unit.c src/rest.c {output})\n"
            "foreach(name bench check)\nadd_executable(${name} checks/${name}.c)\n"
            "target_link_libraries(${name} work)\nendforeach()\n"
        }
