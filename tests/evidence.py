"""The stored campaign of format 1, and ways to damage or forge a copy of a state directory."""

import hashlib
import json
import random
import shutil

from improvement.model.codec import decode, encode
from improvement.model.record import Record
from improvement.state import records, summary
from improvement.trees.snapshot import fingerprint
from tests import ROOT
from tests.support import CampaignTest, write

FIXTURE = ROOT / "tests" / "fixtures" / "format-1"
HEAD = (FIXTURE / "head").read_text().strip()
WON, FAILED_GATE, LOST, INTERRUPTED, GUARDED, PROTECTED, BEST = range(1, 8)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def corruptions(files):
    """Each file with a bit flipped in three places, cut to three lengths, and deleted."""
    chance = random.Random(0)
    for name, data in sorted(files.items()):
        for at in (0, chance.randrange(len(data)), len(data) - 1) if data else ():
            yield name, data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]
            yield name, data[:at]
        yield name, None


def _advanced(state, record, head):
    try:
        return summary.advance(state, decode(Record, record), head)
    except TypeError:  # forged beyond reading
        return state._replace(head=head, records=state.records + 1)


class EvidenceTest(CampaignTest):
    def receive(self):
        shutil.rmtree(self.state, ignore_errors=True)
        shutil.copytree(FIXTURE / "state", self.state)

    def expect_named(self, name, content):
        """Damages one file for the length of one `verify`."""
        with self.subTest(name=name, size=content and len(content)):
            sound = (self.state / name).read_bytes()
            write(self.state, {name: content})
            reply = self.ask("verify")
            write(self.state, {name: sound})
            self.assertEqual(self.expect(reply, "corrupt")["file"], name)
            self.assertIn(name, reply["reason"])
            self.assertIn("sound", reply)

    def unsealed(self, name):
        return records.unseal((self.state / name).read_bytes(), name)

    def forge(self, number, edit):
        """Edits a record (0: `frozen.json`), drops the later ones, and mends every checksum."""
        for folder in self.state.glob("rounds/*"):
            if int(folder.name) > number:
                shutil.rmtree(folder)
        state = None
        for at in range(number + 1):
            name = records.record_of(at)
            record, folder = self.unsealed(name), (self.state / name).parent
            if at == number:
                edit(record)
                record["files"] = {f: sha256((folder / f).read_bytes()) for f in record["files"]}
            write(self.state, {name: records.seal(record)})
            head = sha256(records.seal(record))
            state = _advanced(state, record, head) if at else summary.initial(head)
        write(self.state, {"state.json": records.seal(encode(state))})

    def forge_changes(self, number, changes):
        def edit(record):
            baseline = self.unsealed("frozen.json")["files"]["snapshots/baseline.json"]
            record["candidate"] |= {"changes": changes, "tree": fingerprint(baseline, changes)}
            record["changed"]["files"] = len(changes)

        self.forge(number, edit)

    def forge_manifest(self, entries):
        file = self.state / "snapshots/baseline.json"
        file.write_bytes(json.dumps(json.loads(file.read_bytes()) | entries, indent=0).encode())
        self.forge(0, lambda frozen: None)
