#!/usr/bin/env python3
"""Verifies an exported Hourbook journal by docs/journal-format.md, sharing no code with Hourbook.

    verify_journal.py JOURNAL CHECKPOINT KEYS

It checks the signature, the root, the sequence, the sums, that no run is booked twice, and every charge's price.
It prints each book's balance as JSON, with the unit after the book unless it is SU.
It needs Python 3.11 and `cryptography`.
"""

import json
import sys
from base64 import b64decode
from bisect import bisect_right
from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal, getcontext
from fnmatch import fnmatchcase
from fractions import Fraction
from hashlib import sha256
from math import ceil, floor
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

Json = dict[str, Any]
Book = tuple[str, str]
NEWEST_VERSION = 2


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def open_checkpoint(note: str, keys: list[str]) -> tuple[str, int, bytes]:
    """The origin, size and root of a note that one of the keys has signed."""
    body, _, signatures = note.strip().partition("\n\n")
    signed = False
    for key in keys:
        name, _, encoded = key.split("+", 2)
        public = b64decode(encoded)
        key_id = sha256(f"{name}\n".encode() + public).digest()[:4]
        for _, signer, encoded in (line.split(" ") for line in signatures.split("\n")):
            signature = b64decode(encoded)
            if (signer, signature[:4], public[0]) == (name, key_id, 1):
                try:
                    Ed25519PublicKey.from_public_bytes(public[1:]).verify(signature[4:], f"{body}\n".encode())
                except InvalidSignature:
                    raise ValueError("its signature is wrong") from None
                signed = True
    require(signed, "it has no signature by any of the keys")
    origin, size, root = body.split("\n")[:3]
    return origin, int(size), b64decode(root)


def root_of(leaves: list[bytes]) -> bytes:
    if len(leaves) <= 1:
        return leaves[0] if leaves else sha256().digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\1" + root_of(leaves[:split]) + root_of(leaves[split:])).digest()


def unit_of(item: Json) -> str:
    """One spelling for all of a unit's."""
    return str(item.get("unit", "SU")).upper().replace(" ", "_").replace("-", "_")


def fits(rate: Json, run: Json, gpus: dict[str, int]) -> bool:
    where = {
        "partitions": run.get("partition", "").split(",")[0].strip().lower(),
        "qos": run.get("qos"),
        "clusters": run["cluster"],
    }
    weights = (rate, rate.get("largest", {}))
    by_type = [terms["gpu_types"] for terms in weights if "gpu_types" in terms and "gpu" not in terms]
    return (
        all(key not in rate or name in map(str.lower, rate[key]) for key, name in where.items())
        and any(fnmatchcase(run.get("account", "(none)"), pattern) for pattern in rate.get("accounts", ["*"]))
        and ("nodes" not in run or run["nodes"] >= rate.get("from_nodes", 0))
        and all(kind in types for types in by_type for kind in gpus if gpus[kind])
    )


def terms_of(weights: Json, run: Json, gpus: dict[str, int]) -> list[Fraction]:
    """What each resource costs an hour."""
    counts = {
        "core": run["cpus"],
        "node": run.get("nodes", 0),
        "memory_gib": Fraction(run.get("memory_mib", 0), 1024),
        "billing": run.get("billing", 0),
    }
    terms = [Fraction(weights.get(key, 0)) * count for key, count in counts.items()]
    each_gpu = {kind: Fraction(weights.get("gpu_types", {}).get(kind, weights.get("gpu", 0))) for kind in gpus}
    terms.append(sum((each_gpu[kind] * count for kind, count in gpus.items()), Fraction(0)))
    held = run.get("tres", {})
    for name, each in weights.get("tres", {}).items():
        parts = [held[name]] if name in held else [held[typed] for typed in held if typed.startswith(f"{name}:")]
        if Fraction(each):
            require(None not in parts, f"it charges a run whose {name} could not be read")
            terms.append(Fraction(each) * sum(parts))
    return terms


def price(policy: Json, run: Json, day: str) -> tuple[Decimal, str]:
    """With its unit, which counts only if there is a price."""
    waived = [state.upper() for state in policy.get("waived_states", [])]
    if day < policy.get("charging_starts", "") or run.get("state", "").upper() in waived:
        return Decimal(0), "SU"
    gpus = dict(run.get("gpu_types", {}))
    gpus["untyped"] = gpus.get("untyped", 0) + run.get("gpus", 0) - sum(gpus.values())
    rate = next((rate for rate in policy["rates"] if fits(rate, run, gpus)), None)
    if rate is None:
        raise ValueError("it charges a run that no rate fits")
    hourly = sum(terms_of(rate, run, gpus)) + max(terms_of(rate.get("largest", {}), run, gpus))
    if "round" in rate:
        hourly = Fraction(ceil(hourly) if rate["round"] == "up" else floor(hourly))
    factor = Fraction(rate.get("factor", 1)) * Fraction(policy.get("qos_factors", {}).get(run.get("qos"), 1))
    least = 0 if run.get("state") == "RESIZING" else rate.get("least_minutes", 0) * 60 - run.get("earlier_seconds", 0)
    seconds = max(run["elapsed_seconds"], least)
    return Decimal(round(hourly * factor * seconds / 3600 * 10**6)) / 10**6, unit_of(rate)


class Ledger:
    def __init__(self, begin: Json) -> None:
        self.origin = f"hourbook/{begin['ledger']}"
        self.zone = ZoneInfo(begin["timezone"])
        self.version = 1
        self.offsets: Json | None = None
        self.policies: list[tuple[str, int, Json]] = [("", 1, begin["policy"])]
        self.books: dict[Book, Decimal] = defaultdict(Decimal)
        self.runs: dict[tuple[str, str, str], tuple[int, Json]] = {}
        self.successors: dict[str, str] = {}

    def take(self, entry: Json) -> None:
        asked: Json = entry["facts"] if isinstance(entry["facts"], dict) else {entry["facts"]: None}
        ((command, facts),) = asked.items()
        effect = entry.get("effect", {})
        self.follow_rules(command, facts, entry["recorded_at"])
        require(entry["v"] == self.version, f"its version should be {self.version}, and is {entry['v']}")
        posted = {(posting["book"], unit_of(posting)): Decimal(posting["amount"]) for posting in entry["postings"]}
        require(len(posted) == len(entry["postings"]), "it posts to a book twice")
        for _, unit in posted:
            total = sum(amount for (_, its), amount in posted.items() if its == unit)
            require(total == 0, f"its postings should sum to 0, and sum to {total}")
        for book, amount in posted.items():
            self.books[book] += amount
        if command == "set_policy":
            self.policies.append((effect["policy"]["from"], entry["seq"], facts["policy"]))
        elif command in ("rename", "merge"):
            old, new = facts[0], facts[1]["to"]
            self.successors = {name: new if to == old else to for name, to in self.successors.items() if name != new}
            self.successors[old] = new
        elif "runs" in effect:
            due = {book: amount for book, amount in self.book_runs(entry["seq"], facts, effect["runs"]) if amount}
            require(due == posted, f"its postings should be {due}, and are {posted}")
        else:
            require(all(book != "centre:used" for book, _ in posted), "it charges for no run")

    def follow_rules(self, command: str, facts: Json, now: str) -> None:
        rules = facts.get("rules") if command == "begin" else facts if command == "upgrade" else None
        if rules:
            require(rules["version"] > self.version, "it goes back to an earlier version")
            self.version = rules["version"]
        offsets = rules["offsets"] if rules else facts if command == "set_offsets" else None
        if offsets and self.offsets:
            fixed = min(now, self.offsets["until"])
            old, new = ([at for at in table.get("changes", []) if at[0] < fixed] for table in (self.offsets, offsets))
            require((self.offsets["initial"], old) == (offsets["initial"], new), "it changes offsets of the past")
        self.offsets = offsets or self.offsets

    def day_of(self, instant: str) -> str:
        if not self.offsets:
            return str(datetime.fromisoformat(instant).astimezone(self.zone).date())
        changes = self.offsets.get("changes", [])
        passed = bisect_right(changes, instant, key=lambda change: change[0])
        offset = changes[passed - 1][1] if passed else self.offsets["initial"]
        return str((datetime.fromisoformat(instant) + timedelta(seconds=offset)).date())

    def book_runs(self, seq: int, facts: Json, runs: Json) -> list[tuple[Book, Decimal]]:
        """Gives the postings that its mends and bookings call for."""
        due: dict[Book, Decimal] = defaultdict(Decimal)
        mended = []
        for mend in runs.get("mends", []):
            booked_at, booking = self.runs.pop((facts["cluster"], mend["run"]["job"], mend["run"]["submit"]), (0, {}))
            is_same = all(booking.get(field) == mend[field] for field in ("status", "day", "amount"))
            is_same = is_same and unit_of(booking) == unit_of(mend)
            require(booked_at == mend["seq"] and is_same, "it mends a booking that does not stand")
            if mend["status"] == "charged":
                due[self.book_of(mend), unit_of(mend)] += Decimal(mend["amount"])
                due["centre:used", unit_of(mend)] -= Decimal(mend["amount"])
                mended.append((booking["day"], booking["amount"], unit_of(booking), booking["policy"]))
        for booking in runs["booked"]:
            run, day = booking.get("run", facts), booking["day"]
            key = (run["cluster"], str(run.get("job", run.get("shown"))), run["submit"])
            require(key not in self.runs, "it books a run that is booked already")
            self.runs[key] = (seq, booking)
            started = self.day_of(run["start"])
            require(day == started, f"its day should be {started}, and is {day}")
            if booking["status"] == "charged":
                amount, unit = Decimal(booking["amount"]), unit_of(booking)
                due[self.book_of(run), unit] -= amount
                due["centre:used", unit] += amount
                if (day, booking["amount"], unit, booking["policy"]) not in mended:
                    _, _, policy = max(version for version in self.policies if version[0] <= day)
                    cost, its_unit = price(policy, run, day)
                    require(cost == amount, f"its price should be {cost:f}, and is {amount}")
                    require(not cost or its_unit == unit, f"its unit should be {its_unit}, and is {unit}")
        return list(due.items())

    def book_of(self, run: Json) -> str:
        name = run.get("account", "(none)")
        return f"account:{self.successors.get(name, name)}"


def verify(journal: Path, checkpoint: Path, keys: Path) -> Json:
    place = "the checkpoint"
    try:
        note, trusted = checkpoint.read_text("utf-8-sig"), keys.read_text("utf-8-sig").split()
        origin, size, root = open_checkpoint(note, trusted)
        successors: list[str] = []
        leaves = []
        with journal.open("rb") as lines:
            for seq, line in enumerate(lines, 1):
                place, entry = f"entry {seq}", json.loads(line)
                require(entry["v"] <= NEWEST_VERSION, f"it has version {entry['v']}, which this verifier lacks")
                require(entry["seq"] == seq, f"entry {entry['seq']} stands in its place")
                if seq == 1:
                    ledger = Ledger(entry["facts"]["begin"])
                    require(ledger.origin == origin, f"it begins {ledger.origin}, and the checkpoint is of {origin}")
                ledger.take(entry)
                if entry["kind"] == "key" and (seq < size or successors):
                    successors = [*(successors if seq >= size else []), entry["facts"]["rotate_key"]["key"]]
                leaves.append(sha256(b"\0" + line.removesuffix(b"\n")).digest())
        if successors:
            place = "the checkpoint, which a key that was retired before its size cannot sign"
            open_checkpoint(note, [key for key in trusted if key in successors])
        place = f"entries {len(leaves) + 1} to {size}"
        require(len(leaves) >= max(size, 1), "they are missing")
        place, found = f"entries 1 to {size}", root_of(leaves[:size])
        require(found == root, f"their root should be {root.hex()}, and is {found.hex()}")
    except ValueError as cause:
        sys.exit(f"FAILED at {place}: {cause}")
    except (ArithmeticError, AttributeError, LookupError, TypeError) as cause:
        sys.exit(f"FAILED at {place}: it is malformed ({cause!r})")
    books = {
        book if unit == "SU" else f"{book} {unit}": f"{amount.normalize():f}"
        for (book, unit), amount in sorted(ledger.books.items())
    }
    return {"entries": len(leaves), "signed_entries": size, "root": root_of(leaves).hex(), "books": books}


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    # Sums of amounts outgrow the default of 28 digits.
    getcontext().prec = 60
    try:
        print(json.dumps(verify(*map(Path, sys.argv[1:])), indent=2))
    except OSError as error:
        sys.exit(str(error))
