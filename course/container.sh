#!/bin/sh
# Builds the image for `vibrolab grade --container vibrolab-grader`. Run it from a checkout.
# The image holds the package and its pinned libraries: no masters, submissions or history.
set -eu
root=$(dirname "$0")/..
context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
cp "$root/requirements-dev.txt" "$context/requirements.txt"
python -m hatchling build --help >/dev/null || { echo "Activate an environment with vibrolab's grading extra first." >&2; exit 1; }
(cd "$root" && python -m hatchling build --target wheel --directory "$context" >/dev/null)
wheel=$(basename "$context"/*.whl)
cat >"$context/Dockerfile" <<END
FROM python:$(cat "$root/.python-version")-slim
COPY requirements.txt $wheel /tmp/
RUN pip install --no-cache-dir --constraint /tmp/requirements.txt "/tmp/${wheel}[lab,grading]" && useradd --create-home student
USER student
ENV VIBROLAB_OFFLINE=1 OMP_NUM_THREADS=1
END
docker build --tag vibrolab-grader "$context"
