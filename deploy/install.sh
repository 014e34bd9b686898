#!/bin/sh
# Install ShorelineNet from this clone into an environment of its own, on top of the system's Python packages.
# Run it again to upgrade. uninstall.sh removes it.
set -eu

usage="usage: install.sh [--prefix DIR] [--python PATH] [--extras LIST] [--service]"
clone=$(cd "$(dirname "$0")/.." && pwd)
system_prefix=/opt/shorelinenet
prefix=$system_prefix python=python3 extras='' service=false

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

while [ $# -gt 0 ]; do
    case $1 in
    --prefix) prefix=${2:?$usage} && shift ;;
    --python) python=${2:?$usage} && shift ;;
    --extras) extras=${2:?$usage} && shift ;;
    --service) service=true ;;
    *) fail "$usage" ;;
    esac
    shift
done

# Without importing it: TensorRT cannot load while an image is being built.
has() { "$python" -c "import importlib.util, sys; sys.exit(not importlib.util.find_spec('$1'))"; }

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || fail "$python is not Python 3.10 or newer"
has ensurepip || fail "Python's venv module is missing: sudo apt install python3-venv"
if $service && [ "$prefix" != $system_prefix ]; then fail "the service runs from $system_prefix: leave out --prefix"; fi
{ mkdir -p "$prefix" 2>/dev/null && [ -w "$prefix" ]; } || fail "cannot write to $prefix: use sudo, or --prefix DIR"
if [ -z "$extras" ]; then
    if has tensorrt; then extras=tensorrt,mavlink; else extras=onnx,mavlink; fi
fi
export PATH="$PATH:/usr/local/cuda/bin" # pycuda finds the CUDA toolkit by its nvcc
case $extras in *tensorrt*)
    command -v nvcc >/dev/null || fail "pycuda needs the CUDA toolkit: sudo apt install nvidia-jetpack python3-dev" ;;
esac

# Only a folder that held nothing before may be emptied by uninstall.sh.
[ -n "$(ls -A "$prefix")" ] || touch "$prefix/.made-by-shorelinenet"
"$python" -m venv --system-site-packages "$prefix"
"$prefix/bin/python" "$clone/deploy/keep_system_packages.py"
"$prefix/bin/python" -m pip install --no-cache-dir --constraint "$prefix/constraints.txt" "${clone}[$extras]"
install -m 755 "$clone/deploy/shoreline-start" "$prefix/bin/"

if [ "$prefix" = $system_prefix ]; then
    for command in run check mount review export; do ln -sf "$prefix/bin/shoreline-$command" /usr/local/bin/; done
fi
if $service; then
    id shorelinenet >/dev/null 2>&1 || useradd --system --home-dir /var/lib/shorelinenet --shell /bin/false shorelinenet
    for group in video render dialout; do
        if getent group $group >/dev/null; then usermod --append --groups $group shorelinenet; fi
    done
    [ -e /etc/default/shorelinenet ] || install -m 600 "$clone/deploy/shorelinenet.default" /etc/default/shorelinenet
    install -m 644 "$clone/deploy/shorelinenet.service" /etc/systemd/system/
    systemctl daemon-reload
    systemctl enable shorelinenet
    systemctl restart shorelinenet
    echo "The service is on. Its options are in /etc/default/shorelinenet; journalctl -fu shorelinenet shows its log."
fi
echo "Installed. Next: $prefix/bin/shoreline-check"
