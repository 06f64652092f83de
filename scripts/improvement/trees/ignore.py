"""What becomes of a path: it is stored, only fingerprinted, or left out altogether.

Git's rules are those of `init`: each .gitignore in and above the baseline, `info/exclude` and the
user's own file. They do not ignore a file that Git then tracked, or the baseline itself.

A file that is only fingerprinted is a credential file, or one that Git ignores, that commands must
see all the same. Each copy takes it from the baseline checkout, checked against its hash. A
candidate may lack one or have a new one, so that a fresh clone will do, but may not change one.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from improvement.base.paths import parents, within
from improvement.model.frozen import Excludes
from improvement.trees.patterns import Patterns

# No `!` brings these back: forged bytecode would run in the place of the source.
FIXED = (".git", "__pycache__", "*.pyc", "*.pyo")
# The contract's `!` brings these back, a .gitignore's does not. A `!` here only narrows its list.
LITTER = """
    .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .ipynb_checkpoints .eslintcache
    .*.sw? *~ .#* \\#*# *.kate-swp .DS_Store ._* Thumbs.db desktop.ini .idea .vscode
""".split()
# Whatever brings one of these back, it is never stored.
CREDENTIALS = """
    *.env !*.env/ !*example.env !*sample.env !*template.env
    .env .env.* .envrc !.env*.example !.env*.sample !.env*.template !.env*.dist
    id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk *.key !*.key/ *.p12 *.pfx *.ppk
    key.pem *-key.pem *_key.pem *.key.pem *privkey*.pem *private*.pem *.jks *.keystore !*.keystore/
    !*pub.key !*public.key !*pub?key.pem !*public?key.pem *.kdbx *.keytab
    .netrc _netrc .git-credentials .npmrc .pypirc .pgpass .my.cnf .htpasswd .vault-token .s3cfg
    .boto .dockercfg .databrickscfg .terraformrc *.tfrc.json *.tfstate *.tfstate.* kubeconfig
    .ssh .gnupg .aws .azure .kaggle kaggle.json **/.kube/config **/.docker/config.json
    **/.cargo/credentials **/.cargo/credentials.toml **/.gem/credentials **/.m2/settings.xml
    **/.config/gcloud **/.config/gh/hosts.yml **/huggingface/token **/.huggingface/token
    **/.streamlit/secrets.toml credentials.json .credentials.json client_secret*.json
    application_default_credentials.json service-account*.json service_account*.json
""".split()

Fate = Literal["stored", "unstored", "ignored"]


class _Folder(NamedTuple):
    """What a folder hands down to the paths in it."""

    patterns: list[Patterns]
    closed: bool = False  # it is entered only as the way to a named path
    ignored_by_git: bool = False  # and nothing has brought the whole of it back
    unstored: bool = False
    credential: bool = False


class Ignore:
    def __init__(
        self,
        patterns: Sequence[str],
        gitignores: Mapping[str, str],
        protected: Sequence[str],
        named: Sequence[str],
        allowed: Sequence[str] = (),
        ignore_case: bool = False,
    ) -> None:
        """`allowed` paths are named to be changed, so they are stored even if Git ignores them."""
        self._protected, self._ignore_case = protected, ignore_case
        self._named = {*named, *protected, *allowed}
        self._leading = {folder for path in self._named for folder in parents(path)} - self._named
        self._allowed = set(allowed)
        self._leading_to_allowed = {folder for path in allowed for folder in parents(path)}
        own = Patterns().add("fixed", FIXED).add("litter", LITTER).add("credential", CREDENTIALS)
        self._patterns = {"": [own.add("contract", patterns)]}
        self._folders: dict[str, _Folder] = {}
        self._tracked: list[str] = []
        self.kept_as_tracked: set[str] = set()  # the files met so far for which that mattered
        for folder, text in gitignores.items():
            self.add_gitignore(folder, text)

    def add_gitignore(self, folder: str, text: str) -> None:
        self.add_excludes(Excludes(folder, "", text))

    def add_excludes(self, excludes: Excludes) -> None:
        """Of two lists for one folder, the later one prevails."""
        patterns = Patterns(excludes.folder, excludes.lead, self._ignore_case)
        lines = excludes.text.removeprefix("\ufeff").split("\n")
        patterns.add("git", (line.removesuffix("\r") for line in lines))
        self._patterns.setdefault(excludes.folder, []).append(patterns)
        self._folders.clear()

    def add_tracked(self, files: Iterable[str]) -> None:
        self._tracked += files
        self._tracked.sort()
        self._folders.clear()

    def fate(self, path: str, is_folder: bool) -> Fate:
        """For a walk from the top. A folder is "stored" if anything in it may be."""
        above, says = self._judge(path, is_folder)
        if not (says or above.closed or above.unstored or above.credential):
            return "stored"
        tracked = self._is_tracked(path, is_folder)
        if self._excluded(path, above, says, tracked) and not (
            path in self._named or path in self._leading
        ):
            return "ignored"
        if tracked and not is_folder and (above.unstored or above.credential or any(says.values())):
            self.kept_as_tracked.add(path)
        if above.credential or says.get("credential"):
            return "unstored"
        wanted = tracked or path in self._allowed or path in self._leading_to_allowed
        return "unstored" if (above.unstored or says.get("git")) and not wanted else "stored"

    def skips(self, path: str, is_folder: bool) -> bool:
        """For a walk from the top: no folder above `path` was skipped."""
        return self.fate(path, is_folder) == "ignored"

    def covers(self, path: str, is_folder: bool) -> bool:
        return self.skips(path, is_folder) or any(self.skips(up, True) for up in parents(path))

    def _judge(self, path: str, is_folder: bool) -> tuple[_Folder, dict[str, bool]]:
        folder, _, name = path.rpartition("/")
        above = self._folders.get(folder) or self._enter(folder)
        says: dict[str, bool] = {}
        for patterns in above.patterns:
            patterns.judge(path, name, is_folder, says)
        if above.ignored_by_git:
            says["git"] = True
        return above, says

    def _excluded(self, path: str, above: _Folder, says: dict[str, bool], tracked: bool) -> bool:
        if above.closed or "fixed" in says:
            return True
        if "contract" in says:
            return says["contract"]
        by_git = says.get("git", False) and not within(path, self._protected)
        return says.get("litter", False) or (
            not tracked and (by_git or bool(says.get("credential")))
        )

    def _is_tracked(self, path: str, is_folder: bool) -> bool:
        """A folder is if a file in it is, or if it is a submodule."""

        def first_from(start: str) -> str:
            at = bisect_left(self._tracked, start)
            return self._tracked[at] if at < len(self._tracked) else ""

        return first_from(path) == path or (
            is_folder and first_from(path + "/").startswith(path + "/")
        )

    def _enter(self, folder: str) -> _Folder:
        here = self._patterns.get(folder, [])
        if not folder:
            return self._folders.setdefault(folder, _Folder(here))
        for up in reversed(
            [*parents(folder)]
        ):  # from the top, so that no depth overflows the stack
            if up not in self._folders:
                self._enter(up)
        above, says = self._judge(folder, True)
        by_git, tracked = says.get("git", False), self._is_tracked(folder, True)
        self._folders[folder] = _Folder(
            above.patterns + here,
            closed=folder in self._leading and self._excluded(folder, above, says, tracked),
            ignored_by_git=by_git and folder not in self._named and "contract" not in says,
            unstored=(above.unstored or by_git) and folder not in self._allowed,
            credential=above.credential or says.get("credential", False),
        )
        return self._folders[folder]


def sparing_the_tree(found: Sequence[Excludes], ignore_case: bool) -> list[Excludes]:
    """If Git ignores the tree itself, drops the rules that say so: the user has named it."""

    def verdicts(lead: str, text: str) -> dict[str, bool]:
        """What the lines say of the tree and each folder above it, by the way down from there."""
        lines = (line.removesuffix("\r") for line in text.split("\n"))
        patterns = Patterns(ignore_case=ignore_case).add("git", lines)
        said: dict[str, bool] = {}
        for path in parents(lead):
            says: dict[str, bool] = {}
            patterns.judge(path, path.rpartition("/")[2], True, says)
            said |= {lead[len(path) :]: says["git"]} if says else {}
        return said

    def spared(excludes: Excludes) -> Excludes:
        lines = excludes.text.split("\n")
        kept = (line for line in lines if not any(verdicts(excludes.lead, line).values()))
        return excludes._replace(text="\n".join(kept))

    said = {way: says for one in found for way, says in verdicts(one.lead, one.text).items()}
    return [spared(excludes) for excludes in found] if any(said.values()) else list(found)
