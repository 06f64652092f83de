"""Node.js packages."""

import json
import re

from improvement.base.errors import Stop
from improvement.templates.project import Plan, Project, anchored, tops, tree_path

# By what the test script runs. Jest reports on standard error, and fails when it finds no test.
_PASSED = {
    r"\bnode\b.* --test\b": r"^(#|\u2139) pass [1-9]",
    r"\bmocha\b": r"^\s*[1-9]\d* passing\b",
    r"\bvitest\b": r"\bTests\s+[1-9]\d* passed\b",
    r"\btape\b": r"^# pass\s+[1-9]",
    r"\buvu\b": r"\bPassed:\s+[1-9]",
    r"\bava\b": r"\b[1-9]\d* tests? passed\b",
}
_WRITE_IN_NODE_MODULES = r"\b(nyc|ava|vite|vitest|webpack|babel)\b"


def plan(project: Project) -> Plan:
    try:
        package = json.loads(project.text("package.json"))
        scripts = {name: str(line) for name, line in package.get("scripts", {}).items()}
    except (ValueError, AttributeError, RecursionError):
        raise Stop("bad_baseline", "package.json is not a JSON manifest; repair it") from None
    project.follow("npm|pnpm|yarn", scripts)
    installed = project.has("node_modules")
    if not installed and (package.get("dependencies") or package.get("devDependencies")):
        reason = "node_modules is missing, and commands have no network; run `npm install` first"
        raise Stop("bad_baseline", reason)
    test = scripts.get("test", "no test specified")
    runs = "\n".join([test, *(scripts[w] for w in re.findall(r"[\w:.-]+", test) if w in scripts)])
    expect = next((line for tool, line in _PASSED.items() if re.search(tool, runs)), None)
    output = re.findall(r'"outDir"\s*:\s*"([\w./-]+)"', project.text("tsconfig.json"))
    output = sorted({"dist", *map(tree_path, output)} - {"."}) if "build" in scripts else []
    sources = project.sources(".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx")
    code = [top for top in tops(sources) if top not in output and ".config." not in top]
    build = {"package": ["npm", "run", "build"]} if "build" in scripts else {}
    tests = ["npm", "test"]
    if "pretest" in scripts or "posttest" in scripts:
        # These lint or audit, and an audit needs the network. Any other pretest prepares something.
        tests.append("--ignore-scripts")
        if "lint" not in scripts.get("pretest", "lint"):
            build["pretest"] = ["npm", "run", "pretest"]
    ignore = ["/coverage/", "/.nyc_output/", "*.tsbuildinfo", *map(anchored, output)]
    writer = re.search(_WRITE_IN_NODE_MODULES, f"{runs}\n{scripts.get('build')}")
    copied = ["node_modules"] if installed and writer else []
    env = {"NO_COLOR": "1", "npm_config_update_notifier": "false"}
    if writer and writer[0] == "nyc":  # before version 15 it also writes in the home folder
        env["HOME"] = "node_modules/.cache"
    if writer and copied:
        project.assumed.append(f"{writer[0]} writes in node_modules, so that is copied, not shared")
        ignore += ["/node_modules/.cache/", "/node_modules/.vite*/"]
    return Plan(
        code=["src"] if "src" in code else code,
        build=build,
        tests=None if "no test specified" in test else tests,
        expect=expect,
        settings=["package.json", "package-lock.json", "tsconfig.json"],
        ignore=ignore,
        denied=[r"\b(Date|performance)\.now\s*=[^=]", r"\b(NODE_TEST_CONTEXT|JEST_WORKER_ID)\b"],
        shared=["node_modules"] if installed and not copied else [],
        needed=copied,
        env=env,
    )
