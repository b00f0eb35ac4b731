"""How many numbers and dates are read rightly, refused or read wrongly. It needs Node.js, for its ICU.

python benchmarks/values.py [--show wrong|refused] [--only SET]
"""

import argparse
import json
import subprocess
from collections import Counter
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from html import escape
from pathlib import Path
from zlib import crc32

from babel.localedata import locale_identifiers

from getgo import ExtractError, Model, Response, css

HERE = Path(__file__).parent
SHARED = HERE.parents[1] / "shared/data/locales/cases.json"
KINDS = {"decimal": Decimal, "date": date, "datetime": datetime}
WAYS = {
    "locale=": "<html lang=en><p>{text}",
    "right lang": "<html lang={locale}><p>{text}",
    "ancestor's lang": "<html lang=en><div lang={locale}><p>{text}",
    "lang=en": "<html lang=en><p>{text}",
    "lang=de": "<html lang=de><p>{text}",
    "no lang": "<p>{text}",
}


def case_sets():
    """A third of CLDR's languages, chosen by a hash of their code, is held out, to check changes on."""
    tags = sorted(name.replace("_", "-") for name in locale_identifiers() if name != "root")
    # A language's regions mostly write alike, so each language has itself and one region in eight.
    tags = [tag for tag in tags if "-" not in tag or (crc32(tag.encode()) % 8 == 0 and "POSIX" not in tag)]
    cases = json.loads(subprocess.check_output(["node", HERE / "values.js", *tags]))
    shared = json.loads(SHARED.read_text()) if SHARED.exists() else []
    seen = {case["locale"].partition("-")[0] for case in shared}
    sets = {"shared": shared, "tuned": [], "held out": []}
    for case in cases:
        code = case["locale"].partition("-")[0]
        sets["held out" if crc32(code.encode()) % 3 == 0 and code not in seen else "tuned"].append(case)
    return sets


@cache
def model(kind, locale):
    field = css("p", locale=locale) if locale else css("p")
    return type("Case", (Model,), {"__annotations__": {"value": KINDS[kind]}, "value": field})


def judge(case, way):
    page = "<meta charset=utf-8>" + WAYS[way].format(text=escape(case["text"]), locale=case["locale"])
    reader = model(case["type"], case["locale"] if way == "locale=" else None)
    try:
        value = reader.read(Response("http://shop.test/", body=page.encode())).value
    except ExtractError as error:
        return "refused", str(error).rpartition("read as")[2]
    parse = Decimal if case["type"] == "decimal" else KINDS[case["type"]].fromisoformat
    return "right" if value == parse(case["value"]) else "wrong", value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", choices=["wrong", "refused"])
    parser.add_argument("--only", nargs="+", choices=["shared", "tuned", "held out"])
    options = parser.parse_args()
    for name, cases in case_sets().items():
        if not cases or name not in (options.only or [name]):
            continue
        print(f"{name}: {len(cases):,} cases in {len({case['locale'] for case in cases})} locales")
        for way in WAYS:
            tally = Counter()
            for case in cases:
                verdict, got = judge(case, way)
                tally[verdict] += 1
                if verdict == options.show:
                    print(f"    {way} | {case['locale']} | {case['text']} | {case['value']} | {got}")
            rates = (f"{each} {tally[each] / len(cases):6.1%}" for each in ("right", "refused"))
            print(f"  {way:16}", *rates, f"wrong {tally['wrong']}", sep="  ")


if __name__ == "__main__":
    main()
