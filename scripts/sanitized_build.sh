# Sourced by scripts/sanitize and scripts/fuzz: the builds of cmake/Sanitizers.cmake.
# shellcheck shell=bash

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# Builds the given targets for the sanitizer $1. Sets $build to where they are.
build_sanitized() {
  install_packages "${build_packages[@]}" "${test_packages[@]}" "${sanitizer_packages[@]}"
  build=$root/build-$1
  mkdir -p "$build"
  cmake -S "$root" -B "$build" -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DLINALGD_CUDA=OFF -DLINALGD_BUILD_TESTS=ON -DLINALGD_SANITIZE="$1" --log-level=WARNING >&2
  build_targets "${@:2}"
}

# Freed memory is held back for a short while only, since tests watch what a server holds.
export ASAN_OPTIONS=quarantine_size_mb=16:allocator_may_return_null=1
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1
export OPENBLAS_NUM_THREADS=1
