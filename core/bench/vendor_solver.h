#pragma once

#include <type_traits>
#include <vector>

#include "core/bench/harness.h"

namespace linalgd::bench {

// Picks the vendor's routine or constant for the element type T.
template <typename T>
constexpr auto ByType(auto f32, auto f64) {
  if constexpr (std::is_same_v<T, float>) {
    return f32;
  } else {
    static_assert(std::is_same_v<T, double>);
    return f64;
  }
}

// The baseline for one large matrix: cuSOLVER, on column-major data of its own, with every
// workspace allocated beforehand.
class VendorSolver {
 public:
  // `a` [m, n] must outlive the result.
  static absl::StatusOr<VendorSolver> Create(Harness& harness, Method method, const core::View& a);

  // Takes right-hand sides `b` [m, k], which must outlive their use.
  absl::Status SetRightHandSides(const core::View& b);

  // Their `prepare` restores the input. A solve needs a factorization before it.
  TimedCall Factor();
  TimedCall Solve();
  // [n, k], after a solve.
  core::View Solution() const;

  const char* factor_name() const;
  const char* solve_name() const;

 private:
  VendorSolver(Harness& harness, Method method, core::View a)
      : harness_(&harness), method_(method), a_(std::move(a)) {}

  absl::Status SizeFactorWorkspace();
  absl::Status RunFactor();
  absl::Status RunSolve();
  absl::Status RunQrSolve();
  core::MutableView ColumnMajor(const core::Memory& memory, const core::View& like) const;

  Harness* harness_;
  Method method_;
  core::View a_;
  core::View b_;
  core::Memory factors_;
  core::Memory solutions_;
  core::Memory pivots_or_tau_;
  core::Memory info_;
  core::Memory factor_work_;
  core::Memory solve_work_;
  std::vector<std::byte> host_work_;
};

}  // namespace linalgd::bench
