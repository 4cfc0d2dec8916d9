#!/usr/bin/env bash
# Whether what an installer picks on macOS 13 and Windows, on both kinds of processor, is all wheels.
# It needs uv, and asks the package index some thirty times, so CI does not run it. Run it when a dependency changes.
set -euo pipefail
cd "$(dirname "$0")/.."
export MACOSX_DEPLOYMENT_TARGET=13.0

for platform in {x86_64,aarch64}-{apple-darwin,pc-windows-msvc}; do
    for python in 3.11 3.12 3.13 3.14; do
        echo "$platform, Python $python"
        resolve=(uv pip compile --quiet --no-header --no-annotate pyproject.toml --extra test)
        resolve+=(--python-platform "$platform" --python-version "$python")
        diff <("${resolve[@]}" 2>&1) <("${resolve[@]}" --only-binary :all: || echo "No wheels")
    done
done
