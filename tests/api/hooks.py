"""Keeps schemathesis from taking away the rights that its own token needs."""

import schemathesis


@schemathesis.hook
def filter_case(context: schemathesis.HookContext, case: schemathesis.Case) -> bool:
    return "the-tester" not in f"{case.path_parameters} {case.query} {case.body!r}"
