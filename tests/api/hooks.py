"""Keeps schemathesis from taking away the rights that its own token needs."""

from typing import Any

import schemathesis


@schemathesis.hook
def filter_case(context: schemathesis.HookContext, case: schemathesis.Case[Any]) -> bool:
    return "the-tester" not in f"{case.path_parameters} {case.query} {case.body!r}"
