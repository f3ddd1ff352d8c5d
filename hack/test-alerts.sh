#!/usr/bin/env bash
# Tests the alert rules. promtool reads plain rule files, so it gets the PrometheusRule's spec.
set -euo pipefail
cd "$(dirname "$0")/../config/components/prometheus"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
sed '1,/^spec:$/d' alerts.yaml >"$scratch/rules.yaml"
cp alerts.test.yaml "$scratch"
promtool check rules --lint-fatal "$scratch/rules.yaml"
promtool test rules "$scratch/alerts.test.yaml"

# The dashboard's queries are checked as the expressions of rules.
{
  echo "groups: [{name: dashboard, rules: ["
  grep -o '"expr": "[^"]*"' dashboard.json | awk '{ print "{record: panel_" NR ", " $0 "}," }'
  echo "]}]"
} >"$scratch/dashboard.yaml"
promtool check rules --lint-fatal "$scratch/dashboard.yaml"
