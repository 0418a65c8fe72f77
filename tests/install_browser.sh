#!/bin/sh
# Get a Chromium for the page tests. `make browser` runs this, and `make test` does not.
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
"$python" -m playwright install --only-shell chromium
