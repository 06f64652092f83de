"""The report as its readers' software sees it: Chromium, and GitHub's Markdown parser."""

import json
import os
import random
import re
import shutil
import subprocess

from improvement.base import disk
from improvement.state import records
from tests import test_views
from tests.outside import needs
from tests.support import posix_only, wait_until, work
from tests.test_report import HOSTILE, Page, ReportCase

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --allow-file-access-from-files"
).split()
# The report may run no script, so a page of the test's own frames it and measures it.
PROBE = """<iframe src="report.html#round-2" width="%d" height="800"></iframe><pre></pre><script>
onload = () => {
  const view = frames[0], page = view.document, all = (s) => [...page.querySelectorAll(s)];
  const script = page.createElement("script");
  script.textContent = "window.ran = true";
  page.body.append(script);
  const found = {linked: page.querySelector("#round-2").parentNode.open};
  all("details").forEach((details) => details.open = true);
  const outside = (mark) => {
    const box = mark.getBoundingClientRect(), card = mark.closest(".card").getBoundingClientRect();
    return !box.height || box.left < card.left || box.right > card.right;
  };
  Object.assign(found, {
    ran: Boolean(view.ran),
    fetched: view.performance.getEntriesByType("resource").length,
    background: view.getComputedStyle(page.body).backgroundColor,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    clipped: all("svg text, circle, .gain:not(:empty), .badge, dd, .quote, td, tbody th")
      .filter(outside).length,
    marks: all("#campaign svg a").length,
  });
  page.querySelector("#show-accepted").click();
  found.filtered = all(".round:not(:has(:target))").filter((round) => round.offsetHeight).length;
  document.querySelector("pre").textContent = JSON.stringify(found);
};
</script>"""


class ReadersTest(ReportCase):
    def three_rounds(self):
        self.init(objective="x" * 300)
        self.evaluate(work(80), "--note", HOSTILE, "--author", "y" * 300)
        self.evaluate(work(extra=f"raise SystemExit({HOSTILE * 3!r})\n"))
        self.evaluate(work(8000), "--note", "z" * 300)

    def lengthen(self, total):
        """Chains copies of the third round, as real ones would take minutes."""
        record = self.record(3)
        del record["format"], record["checksum"]
        for number in range(4, total + 1):
            head = disk.sha256([(self.state / f"rounds/{number - 1:03}/round.json").read_bytes()])
            folder = self.state / records.round_folder(number)
            shutil.copytree(self.state / "rounds/003", folder)
            sealed = records.seal(record | {"round": number, "previous": head})
            (folder / records.RECORD).write_bytes(sealed)

    def look(self, width, dark):
        probe, profile = self.root / "probe.html", self.root / "profile"
        probe.write_text(PROBE % width)
        shutil.rmtree(profile, ignore_errors=True)
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        command = ["chromium", *FLAGS, *["--no-sandbox"] * as_root, f"--user-data-dir={profile}"]
        command += [f"--blink-settings=preferredColorScheme={int(not dark)}"]
        done = subprocess.run(
            [*command, "--dump-dom", probe.as_uri()], capture_output=True, timeout=300, check=True
        )
        return json.loads(re.search(rb"<pre>(.+?)</pre>", done.stdout)[1])

    @needs("chromium")
    def test_light_and_dark_on_a_phone_and_a_desk(self):
        self.three_rounds()
        for total, width, dark in [(3, 340, False), (3, 1200, True), (500, 340, True)]:
            with self.subTest(total=total, width=width, dark=dark):
                self.lengthen(total)
                self.assertLess(len(self.report(".html")), 20_000 + 5000 * total)
                expected = {"ran": False, "fetched": 0, "overflow": 0, "clipped": 0, "linked": True}
                expected |= {"marks": total, "filtered": 1}
                expected["background"] = "rgb(14, 17, 23)" if dark else "rgb(246, 247, 249)"
                self.assertEqual(self.look(width, dark), expected)

    @needs("chromium")
    def test_a_suite_with_long_names(self):
        names = ["x" * 200, HOSTILE.replace("\x1b", ""), "short"]
        files = test_views.suite(**dict.fromkeys(names, 1e9)) | {
            "checks/bench.py": test_views.BENCH
        }
        self.init(files, benchmark={"metric": test_views.SUITE}, guards=[test_views.HEAP])
        for ns in (1234.5, 987654321):
            self.evaluate(test_views.suite(**dict.fromkeys(names, ns)))
        self.assertIn("x" * 200, self.report(".html"))
        for width in (340, 640, 1200):
            found = self.look(width, dark=False)
            self.assertEqual((found["overflow"], found["clipped"]), (0, 0), width)

    @needs("cmark-gfm")
    def test_no_text_becomes_markup(self):
        self.init(objective=HOSTILE.replace("\x1b", ""))
        rng = random.Random(1)
        pieces = [*HOSTILE.split(), *"`|\\*_~<>&-1\n\r  ", "`" * 100, "www.", "1.", "</details>"]
        for number in range(12):
            note, author, content = ("".join(rng.choices(pieces, k=25)) for _ in range(3))
            files = {"README": f"{number}\n{content}\n"}
            self.evaluate(files, f"--note={note}", f"--author={author}")
        command = ["cmark-gfm", "--unsafe", *"-e table -e autolink -e strikethrough".split()]
        text = self.report(".md").encode()
        source = subprocess.run(
            command, input=text, capture_output=True, check=True
        ).stdout.decode()
        tags = [tag for tag, _ in Page(source).tags]
        own = "h2 h3 p ul li strong code pre details summary table thead tbody tr th td"
        self.assertEqual(set(tags), set(own.split()))
        folded = 13 + source.count("<summary>Programs and packages</summary>")
        self.assertEqual([tags.count(tag) for tag in ("h2", "details", "td")], [1, folded, 12 * 5])
        self.assertEqual(source.count("</details>"), folded)
        prose = Page(re.sub(r"(?s)<code.*?</code>", "", source)).text
        self.assertNotRegex(prose, r"[@#$`|]|GH-|example|smile|deadbeef")

    @posix_only
    def test_a_round_that_is_running_and_then_cut_off(self):
        self.init()
        folder = self.candidate(work(extra="import time\ntime.sleep(50)\n"))
        runner = self.start("evaluate", "--state", self.state, "--candidate", folder)
        wait_until((self.state / "rounds/001/candidate-gate-1.log").exists)
        for ending in (".html", ".md"):
            self.assert_says(self.report(ending), "no verdict yet", "0 of 20", "+import time")
        runner.kill()
        runner.communicate()
        wait_until(lambda: self.ask("status")["status"] != "running")
        self.assert_says(self.report(".html"), "was interrupted", "1 of 20")
        self.evaluate(work(50))
        self.assert_says(self.report(".md"), "| 1 | interrupted", "| 2 | accepted")
