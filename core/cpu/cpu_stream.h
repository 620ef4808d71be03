#pragma once

#include "core/runtime/device.h"

namespace linalgd::core {

// Does each call's work at once, in the calling thread.
class CpuStream final : public Stream {
 public:
  using Stream::Stream;

  // cpu_device.cc
  absl::Status Synchronize() override { return absl::OkStatus(); }
  absl::Status Upload(absl::Span<const std::byte> source, std::byte* destination) override;
  absl::Status Download(const std::byte* source, absl::Span<std::byte> destination) override;

  // elementwise.cc
  absl::Status Fill(const MutableView& x, const std::byte* element) override;
  absl::Status Scal(const MutableView& x, double alpha) override;
  absl::Status Copy(const View& source, const MutableView& destination) override;
  absl::Status Map(MapKind kind, const View& a, const View& b, const MutableView& out) override;
  absl::Status CopyTriangle(const Triangle& triangle, const MutableView& out) override;
  absl::Status Permute(const Factors& lu, bool inverse, const View& in,
                       const MutableView& out) override;

  // reduce.cc
  absl::Status Reduce(ReduceKind kind, const View& x, int kept_rank,
                      const MutableView& out) override;

  // lapack.cc
  absl::Status Matmul(const View& a, const View& b, const MutableView& c) override;
  absl::Status Factor(const View& a, double tolerance, Factors& factors) override;
  absl::Status TriangularSolve(const Triangle& triangle, const MutableView& x) override;
  absl::Status ApplyQ(const Factors& qr, bool transpose, const MutableView& x) override;
};

// Caps OpenBLAS's own threads, which multiply with the server's, and returns their number.
int LimitBlasThreads();

}  // namespace linalgd::core
