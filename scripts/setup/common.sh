# shellcheck shell=bash
# Functions for the files in parts/, each of which installs one suite's tools and exports their paths.

GPUBENCH_TOOLS=${GPUBENCH_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/gpubench-test-tools}
mkdir -p "$GPUBENCH_TOOLS"
export some_tools_are_missing=

as_root() {
    if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

# debian_packages NAME...: installs those that are missing.
debian_packages() {
    local package missing=()
    if ! command -v dpkg-query >/dev/null; then
        echo "not a Debian system: install the equivalents of these yourself: $*" >&2
        some_tools_are_missing=1
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "installing ${missing[*]}" >&2
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    as_root "${apt[@]}" update || echo "some package lists could not be updated" >&2
    as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# install_once FOLDER STAMP COMMAND...: runs COMMAND unless it has filled FOLDER for the same STAMP.
install_once() {
    local folder=$1 stamp=$2
    shift 2
    [[ $(cat "$folder/.installed" 2>/dev/null) == "$stamp" ]] && return
    echo "installing $stamp" >&2
    rm -rf "$folder"
    "$@"
    echo "$stamp" >"$folder/.installed"
}

# python_wheels NAME REQUIREMENT...: unpacks wheels into $GPUBENCH_TOOLS/NAME.
python_wheels() {
    local folder=$GPUBENCH_TOOLS/$1
    shift
    python3 -m pip --version >/dev/null 2>&1 || debian_packages python3-pip
    install_once "$folder" "$*" python3 -m pip install --quiet --no-deps --root-user-action=ignore --target "$folder" "$@"
}

# conda_packages NAME PACKAGE...: creates a conda-forge environment in $GPUBENCH_TOOLS/NAME.
conda_packages() {
    local folder=$GPUBENCH_TOOLS/$1 conda
    shift
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "without micromamba, mamba or conda, the tests that need $* from conda-forge are ignored" >&2
        some_tools_are_missing=1
        return
    fi
    install_once "$folder" "$*" "$conda" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
}
