"""Builds and reads Kubernetes objects."""

import base64
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]
RBAC = "rbac.authorization.k8s.io"


def b64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse(text: str) -> list[Json]:
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def load(paths: Iterable[Path]) -> list[Json]:
    return [document for path in sorted(paths) for document in parse(path.read_text())]


def dig(value: Any, path: str, default: Any = None) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return default if value is None else value


def put(item: Json, path: str, value: object) -> None:
    *parents, last = path.split(".")
    for key in parents:
        item = item.setdefault(key, {})
    item[last] = value


def name_of(item: Json) -> str:
    return str(item["metadata"]["name"])


def of_kind(documents: list[Json], kind: str) -> Json:
    return next(document for document in documents if document["kind"] == kind)


def condition(item: Json, kind: str) -> Json:
    return next((it for it in dig(item, "status.conditions", []) if it["type"] == kind), {})


def holds(item: Json, kind: str) -> bool:
    return condition(item, kind).get("status") == "True"


def conditions(**facts: bool) -> list[Json]:
    fixed = {"reason": "AsExpected", "message": "", "lastTransitionTime": now()}
    return [{"type": kind, "status": str(value), **fixed} for kind, value in facts.items()]


def new(api_version: str, kind: str, name: str, namespace: str = "", **fields: object) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def loose_crd(api_version: str, kind: str, scope: str = "Namespaced", plural: str = "") -> Json:
    (group, version), plural = api_version.split("/"), plural or f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions}
    return new("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)


def binding(name: str, role: str, *subjects: Json) -> Json:
    reference = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
    return new(f"{RBAC}/v1", "ClusterRoleBinding", name, roleRef=reference, subjects=list(subjects))
