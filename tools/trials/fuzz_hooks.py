"""Points every address in a generated body, and every one that a default would supply, at the fuzzer's own server."""

import os

import schemathesis

SINK = os.environ["FUZZ_SINK"]
ADDRESSES = {"base_url", "public_url", "registry", "url"}
KINDS_WITH_DEFAULT_ADDRESS = {"telegram", "feishu", "slack", "discord", "brave"}


def redirected(value):
    if isinstance(value, list):
        return [redirected(each) for each in value]
    if not isinstance(value, dict):
        return value
    fields = {
        key: SINK if key in ADDRESSES and isinstance(each, (str, int, float)) else redirected(each)
        for key, each in value.items()
    }
    if str(fields.get("kind")).lower() in KINDS_WITH_DEFAULT_ADDRESS:
        fields["base_url"] = SINK
    return fields


@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, (dict, list)):
        case.body = redirected(case.body)


def without_tuples(value):
    if isinstance(value, list):
        return [without_tuples(each) for each in value]
    if not isinstance(value, dict):
        return value
    if "prefixItems" in value:
        return {"type": "array"}
    return {key: without_tuples(each) for key, each in value.items()}


@schemathesis.hook
def before_load_schema(context, raw_schema):
    """Schemathesis rewrites a reply's `prefixItems` into a form that it then refuses."""
    for methods in raw_schema["paths"].values():
        for operation in methods.values():
            operation["responses"] = without_tuples(operation["responses"])
