#!/bin/sh
# Get a Chromium for the page tests. Where none can be had, they skip and say so.
python="$1"
for name in chromium chromium-browser google-chrome; do
    command -v "$name" >/dev/null && exit 0
done
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq &&
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
            chromium fonts-liberation >/dev/null &&
        exit 0
fi
"$python" -m playwright install --only-shell chromium || echo "No Chromium could be installed." >&2
