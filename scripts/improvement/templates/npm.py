"""Node.js packages, under npm or pnpm."""

import json
import re

from improvement.base.errors import Stop
from improvement.calibrate.cures import anchored
from improvement.templates import passes
from improvement.templates.project import Plan, Project, tops, tree_path

_WRITE_IN_NODE_MODULES = ("nyc", "ava", "vite", "vitest", "webpack", "babel")
_TEST_RUNNERS = ("vitest", "jest", "mocha", "ava", "tape", "uvu")
_SETTINGS = ["package-lock.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "tsconfig.json"]


def plan(project: Project) -> Plan:
    try:
        package = json.loads(project.text("package.json"))
        scripts = {name: str(line) for name, line in package.get("scripts", {}).items()}
    except (ValueError, AttributeError, RecursionError):
        raise Stop("bad_baseline", "package.json is not a JSON manifest; repair it") from None
    manager = "pnpm" if project.has("pnpm-lock.yaml") or project.program == "pnpm" else "npm"
    manifests = [path for path in project.files if f"/{path}".endswith("/package.json")]
    folders = (path.removesuffix("package.json") + "node_modules" for path in manifests)
    installed = [*filter(project.has, folders)]
    if not installed and (package.get("dependencies") or package.get("devDependencies")):
        reason = f"node_modules is missing, and commands have no network; run `{manager} install`"
        raise Stop("bad_baseline", reason)
    output = re.findall(r'"outDir"\s*:\s*"([\w./-]+)"', project.text("tsconfig.json"))
    output = sorted({"dist", *map(tree_path, output)} - {"."}) if "build" in scripts else []
    sources = project.sources(".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx")
    code = [top for top in tops(sources) if top not in output and ".config." not in top]
    build = {"package": [manager, "run", "build"]} if "build" in scripts else {}
    tests = [manager, "test"]
    if "posttest" in scripts and manager == "npm":  # usually an audit, which needs the network
        tests.append("--ignore-scripts")
        build |= {"pretest": ["npm", "run", "pretest"]} if "pretest" in scripts else {}
    ignore = ["/coverage/", "/.nyc_output/", "*.tsbuildinfo", *map(anchored, output)]
    env = {"NO_COLOR": "1", "npm_config_update_notifier": "false"}
    writers = _installed(project, _WRITE_IN_NODE_MODULES)
    if "nyc" in writers:  # before version 15 it also writes in the home folder
        env["HOME"] = "node_modules/.cache"
    # A workspace's links lead to its packages, which must be each side's own.
    is_copied = bool(writers or "workspaces" in package or installed[1:])
    if is_copied:
        ignore += ["**/node_modules/.cache/", "**/node_modules/.vite*/"]
    counts = "--test" in scripts.get("test", "") or _installed(project, _TEST_RUNNERS)
    return Plan(
        code=["src"] if "src" in code else code,
        build=build,
        tests=None if "no test specified" in scripts.get("test", "no test specified") else tests,
        passes=passes.JAVASCRIPT if counts else None,
        settings=[*manifests, *_SETTINGS],
        ignore=ignore,
        denied=[r"\b(Date|performance)\.now\s*=[^=]", r"\b(NODE_TEST_CONTEXT|JEST_WORKER_ID)\b"],
        shared=[] if is_copied else installed,
        needed=installed if is_copied else [],
        env=env,
    )


def _installed(project: Project, programs: tuple[str, ...]) -> list[str]:
    return [name for name in programs if project.has(f"node_modules/.bin/{name}")]
