# Sourced by the other scripts: installs what a build needs, and configures one in build/.
# shellcheck shell=bash disable=SC2034

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$build/venv

build_packages=(
  g++ cmake ninja-build pkgconf ccache
  libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc libabsl-dev libssl-dev
  libopenblas-dev liblapacke-dev libspdlog-dev libcli11-dev nlohmann-json3-dev libfast-float-dev
  zlib1g-dev prometheus-cpp-dev libmicrohttpd-dev
)
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev libeigen3-dev python3-venv git openssl)
sanitizer_packages=(clang-22 libclang-rt-22-dev llvm-22 lld)

say() { printf '%s\n' "$*" >&2; }

# Installs those of the named apt packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "There is no apt here, so I assume that you have the equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs packages from PyPI into the environment in $venv, which the first call makes.
install_python_packages() {
  install_packages python3-venv
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install -q --disable-pip-version-check "$@"
}

has_gpu() { [[ -e /dev/nvidiactl || -e /dev/dxg ]]; }

# Whether the build in build/ has the CUDA back end.
has_cuda_build() { grep -q linalgd_cuda "$build/build.ninja"; }

# Configures build/ with the given CMake options, on top of those that it has.
configure() {
  mkdir -p "$build"
  cmake -S "$root" --preset default "$@" >"$build/configure.log" 2>&1 || {
    cat "$build/configure.log" >&2
    return 1
  }
  if has_gpu && ! has_cuda_build; then
    say "********************************************************************************"
    say "* This machine has a GPU, but no nvcc of CUDA 13.0 or later was found."
    say "* linalgd will compute on the CPU. Install the CUDA Toolkit, put nvcc on PATH"
    say "* or set CUDA_HOME, and run this again."
    say "********************************************************************************"
  fi
}

# Builds the given targets. One job per core: more would only cost memory.
build_targets() { cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2; }
