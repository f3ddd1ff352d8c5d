#!/usr/bin/env bash
# Runs the stories of real-stack/ that follow $1, which is the directory with our own programs. See docs/real-stack.md.
set -euo pipefail
own=$(realpath "$1")
shift
: "${STACK:?name the directory with the real programs, which docs/real-stack.md describes: make test-real STACK=DIRECTORY}"
STACK=$(realpath --canonicalize-missing "$STACK")
for part in bin src; do
  [[ -d $STACK/$part ]] || { echo "There is no directory $STACK/$part. See docs/real-stack.md." >&2 && exit 2; }
done
cd "$(dirname "$0")/.."
tools=$PWD/.tools/real

# Each of these is fetched once, and none is built.
if [[ ! -x $tools/conda/bin/kubelet ]]; then
  micromamba create --yes --quiet --prefix "$tools/conda" --channel conda-forge python=3.11 postgresql kubernetes-node=1.34
fi
if ! cmp -s real-stack/requirements.txt "$tools/requirements.txt"; then
  "$tools/conda/bin/python" -m pip install --quiet --root-user-action=ignore --requirement real-stack/requirements.txt
  cp real-stack/requirements.txt "$tools/"
fi
if [[ ! -x $tools/debian/usr/bin/containerd ]]; then
  (cd "$tools" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download containerd && dpkg-deb --extract containerd_*.deb debian)
fi

export STACK PYTHONPATH=$PWD/real-stack PYTHONDONTWRITEBYTECODE=1
export PATH=$own:$STACK/bin:$PWD/.tools/bin:$tools/conda/bin:$tools/debian/usr/bin:$PATH:/usr/sbin
exec "$tools/conda/bin/python" -m real_stack "$@"
