#!/bin/sh
# Remove what install.sh installed. The options file, boat files and recorded trips stay.
set -eu

usage="usage: uninstall.sh [--prefix DIR]"
system_prefix=/opt/shorelinenet
unit=/etc/systemd/system/shorelinenet.service

fail() {
    echo "uninstall.sh: $1" >&2
    exit 1
}

case $#:${1:-} in
0:) prefix=$system_prefix ;;
2:--prefix) prefix=${2%/} ;;
*) fail "$usage" ;;
esac
[ -f "$prefix/pyvenv.cfg" ] || fail "ShorelineNet is not installed in $prefix: give the --prefix that install.sh had"
[ -w "$prefix" ] || fail "cannot write to $prefix: use sudo"

if [ "$prefix" = $system_prefix ]; then
    if [ -e $unit ]; then
        systemctl stop shorelinenet
        systemctl disable shorelinenet
        rm $unit
        systemctl daemon-reload
        echo "The service is gone. /etc/default/shorelinenet and /var/lib/shorelinenet, with your trips, are kept."
    fi
    find /usr/local/bin -maxdepth 1 -lname "$prefix/bin/shoreline-*" -delete
    rm -rf /var/cache/shorelinenet
fi

if [ "$prefix" = $system_prefix ] || [ -e "$prefix/.made-by-shorelinenet" ]; then
    for part in bin include lib lib64 share pyvenv.cfg constraints.txt .made-by-shorelinenet; do
        rm -rf "${prefix:?}/$part"
    done
    rmdir --ignore-fail-on-non-empty "$prefix"
else
    [ -e "$prefix/bin/shoreline-run" ] || fail "ShorelineNet is not installed in $prefix: check that path"
    "$prefix/bin/python" -m pip uninstall --quiet --yes shorelinenet
    rm -f "$prefix/bin/shoreline-start"
    echo "$prefix may hold other things of yours, so its libraries are kept."
fi
echo "Uninstalled."
