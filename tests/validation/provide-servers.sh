#!/bin/sh
# Unpack the SSH servers that the tests start into a folder, from Debian's packages.
# Nothing is installed: openssh-server would start a public service, and this needs no root.
set -eu

target=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so the tests that need SSH servers will be skipped." >&2
    exit 0
fi

# Package lists of our own, as the system's may be missing or out of date.
mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/root"
apt() {
    apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" \
        -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)" "$@"
}
apt update

# The wrappers give the servers a made-up user, whose home is a test's folder.
packages="openssh-server openssh-client dropbear-bin libnss-wrapper libuid-wrapper"
apt --simulate --no-install-recommends install $packages >"$work/plan"
libraries=$(awk '$1 == "Inst" && $2 ~ /^lib/ && $3 !~ /^\[/ { print $2 }' "$work/plan")
(cd "$work" && apt download $packages $libraries)
for package in "$work"/*.deb; do
    dpkg -x "$package" "$work/root"
done
rm -rf "$target"
mv "$work/root" "$target"
