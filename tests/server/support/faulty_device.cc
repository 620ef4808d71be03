#include "tests/server/support/faulty_device.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <system_error>
#include <thread>

#include "core/array/status_macros.h"
#include "core/cpu/cpu_device.h"
#include "core/cpu/cpu_stream.h"

namespace linalgd::test {
namespace {

using core::Factors;
using core::MutableView;
using core::Triangle;
using core::View;

absl::Status HealthOf(const Faults& faults) {
  return faults.lost ? absl::UnavailableError("the device is lost: injected") : absl::OkStatus();
}

// Counts a call, and returns what becomes of it.
absl::Status Enter(Faults& faults, const char* call,
                   absl::StatusCode code = absl::StatusCode::kInternal) {
  if (++faults.calls != faults.fail_at) return HealthOf(faults);
  if (!faults.sticky) return {code, absl::StrCat("injected into ", call)};
  faults.lost = true;
  return HealthOf(faults);
}

class FaultyAllocator final : public core::Allocator {
 public:
  FaultyAllocator(Faults& faults, std::shared_ptr<Allocator> real)
      : faults_(faults), real_(std::move(real)) {}

  absl::StatusOr<std::byte*> Allocate(int64_t size) override {
    LINALGD_RETURN_IF_ERROR(Enter(faults_, "Allocate", absl::StatusCode::kResourceExhausted));
    LINALGD_ASSIGN_OR_RETURN(std::byte* const data, real_->Allocate(size));
    std::memset(data, faults_.litter, size);
    faults_.live_bytes += size;
    return data;
  }

  void Deallocate(std::byte* data, int64_t size) override {
    faults_.live_bytes -= size;
    real_->Deallocate(data, size);
  }

 private:
  Faults& faults_;
  const std::shared_ptr<Allocator> real_;
};

class FaultyStream final : public core::Stream,
                           core::ElementwisePrimitives,
                           core::ReducePrimitives,
                           core::MatmulPrimitives,
                           core::IndexPrimitives,
                           core::SortPrimitives,
                           core::RandomPrimitives,
                           core::LinalgPrimitives {
 public:
  FaultyStream(Faults& faults, const std::shared_ptr<core::Allocator>& allocator)
      : Stream(allocator), faults_(faults), real_(allocator) {}

  core::ElementwisePrimitives& elementwise() override { return *this; }
  core::ReducePrimitives& reductions() override { return *this; }
  core::MatmulPrimitives& products() override { return *this; }
  core::IndexPrimitives& indexing() override { return *this; }
  core::SortPrimitives& sorting() override { return *this; }
  core::RandomPrimitives& random() override { return *this; }
  core::LinalgPrimitives& linalg() override { return *this; }
  core::ReplayPrimitives& replays() override { return real_.replays(); }

#define LINALGD_FORWARD(to, call, ...)            \
  LINALGD_RETURN_IF_ERROR(Enter(faults_, #call)); \
  return to.call(__VA_ARGS__)

  absl::Status Synchronize() override {
    queued_products_ = 0;
    LINALGD_FORWARD(real_, Synchronize);
  }
  absl::Status Upload(absl::Span<const std::byte> source, std::byte* destination) override {
    LINALGD_FORWARD(real_, Upload, source, destination);
  }
  absl::Status Download(const std::byte* source, absl::Span<std::byte> destination) override {
    CountHostUse();
    LINALGD_FORWARD(real_, Download, source, destination);
  }
  absl::Status Clear(const core::Memory& memory) override { LINALGD_FORWARD(real_, Clear, memory); }
  absl::Status Fill(const MutableView& x, const std::byte* element) override {
    LINALGD_FORWARD(real_.elementwise(), Fill, x, element);
  }
  absl::Status Scal(const MutableView& x, double alpha) override {
    StallWhile(faults_.stall);
    LINALGD_FORWARD(real_.elementwise(), Scal, x, alpha);
  }
  absl::Status Copy(const View& source, const MutableView& destination) override {
    LINALGD_FORWARD(real_.elementwise(), Copy, source, destination);
  }
  absl::Status Map(const core::MapCall& map, const MutableView& out) override {
    LINALGD_FORWARD(real_.elementwise(), Map, map, out);
  }
  absl::Status Evaluate(const core::Expression& expression, absl::Span<const View> inputs,
                        const MutableView& out, absl::Span<const MutableView> extras) override {
    LINALGD_FORWARD(real_.elementwise(), Evaluate, expression, inputs, out, extras);
  }
  absl::Status ReduceExpression(const core::ExpressionReduction& reduction) override {
    LINALGD_FORWARD(real_.reductions(), ReduceExpression, reduction);
  }
  absl::Status Scan(ReduceKind kind, const View& x, const MutableView& out) override {
    LINALGD_FORWARD(real_.reductions(), Scan, kind, x, out);
  }
  absl::Status AddOffsets(const View& indices, int64_t extent, int64_t stride,
                          const MutableView& offsets, std::byte* fault) override {
    LINALGD_FORWARD(real_.indexing(), AddOffsets, indices, extent, stride, offsets, fault);
  }
  absl::Status Gather(const View& block, const View& offsets, const MutableView& out) override {
    LINALGD_FORWARD(real_.indexing(), Gather, block, offsets, out);
  }
  absl::Status Scatter(const View& values, const View& offsets, const MutableView& block) override {
    LINALGD_FORWARD(real_.indexing(), Scatter, values, offsets, block);
  }
  absl::Status Compress(const View& mask, const std::optional<View>& x, const MutableView& out,
                        std::byte* found) override {
    LINALGD_FORWARD(real_.indexing(), Compress, mask, x, out, found);
  }
  absl::Status Sort(const View& x, bool indices, const MutableView& out) override {
    LINALGD_FORWARD(real_.sorting(), Sort, x, indices, out);
  }
  absl::Status Search(const View& sorted, const View& values, bool right,
                      const MutableView& out) override {
    LINALGD_FORWARD(real_.sorting(), Search, sorted, values, right, out);
  }
  absl::Status Random(const core::RandomDraw& draw, const MutableView& out) override {
    LINALGD_FORWARD(real_.random(), Random, draw, out);
  }
  absl::Status Reduce(ReduceKind kind, const View& x, int kept_rank,
                      const MutableView& out) override {
    LINALGD_FORWARD(real_.reductions(), Reduce, kind, x, kept_rank, out);
  }
  absl::Status Matmul(const View& a, const View& b, const MutableView& c) override {
    if (faults_.skip_products) {
      faults_.most_queued_products =
          std::max(faults_.most_queued_products.load(), ++queued_products_);
      return absl::OkStatus();
    }
    LINALGD_FORWARD(real_.products(), Matmul, a, b, c);
  }
  absl::Status Factor(const View& a, Factors& factors) override {
    LINALGD_FORWARD(real_.linalg(), Factor, a, factors);
  }
  absl::Status CopyTriangle(const Triangle& triangle, const MutableView& out) override {
    LINALGD_FORWARD(real_.linalg(), CopyTriangle, triangle, out);
  }
  absl::Status TriangularSolve(const Triangle& triangle, const MutableView& x) override {
    LINALGD_FORWARD(real_.linalg(), TriangularSolve, triangle, x);
  }
  absl::Status Permute(const Factors& lu, bool inverse, const View& in,
                       const MutableView& out) override {
    LINALGD_FORWARD(real_.linalg(), Permute, lu, inverse, in, out);
  }
  absl::Status ApplyQ(const Factors& qr, bool transpose, const MutableView& x) override {
    LINALGD_FORWARD(real_.linalg(), ApplyQ, qr, transpose, x);
  }
  absl::Status DivideByValues(const Factors& spectral, const MutableView& x) override {
    LINALGD_FORWARD(real_.linalg(), DivideByValues, spectral, x);
  }
  absl::Status Logdet(const Factors& factors, int power, const MutableView& out) override {
    LINALGD_FORWARD(real_.linalg(), Logdet, factors, power, out);
  }
  absl::StatusOr<bool> FusedSolve(const Factors& factors, bool transpose, const View& b,
                                  const MutableView& x) override {
    StallWhile(faults_.stall_solves);
    LINALGD_FORWARD(real_.linalg(), FusedSolve, factors, transpose, b, x);
  }

#undef LINALGD_FORWARD

 private:
  void StallWhile(const std::atomic<bool>& flag) {
    ++faults_.stalled;
    while (flag && !faults_.lost) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    --faults_.stalled;
  }

  Faults& faults_;
  core::CpuStream real_;
  int64_t queued_products_ = 0;
};

class FaultyDevice final : public core::Device {
 public:
  explicit FaultyDevice(Faults& faults) : faults_(faults) {}

  std::string id() const override { return real_->id(); }
  std::string name() const override { return "faulty " + real_->name(); }
  int64_t usable_memory() const override { return real_->usable_memory(); }
  absl::Status Health() override { return HealthOf(faults_); }

  absl::StatusOr<std::unique_ptr<core::Stream>> NewStream(const Quotas& quotas) override {
    LINALGD_RETURN_IF_ERROR(Enter(faults_, "NewStream"));
    LINALGD_ASSIGN_OR_RETURN(const auto plain, real_->NewStream({}));
    // Inside the quotas, so that they must refund what the device refuses.
    std::shared_ptr<core::Allocator> allocator =
        std::make_shared<FaultyAllocator>(faults_, plain->allocator());
    for (const auto& quota : quotas) allocator = core::WithQuota(std::move(allocator), quota);
    return std::make_unique<FaultyStream>(faults_, allocator);
  }

 private:
  Faults& faults_;
  const std::unique_ptr<Device> real_ = core::NewCpuDevice();
};

}  // namespace

std::shared_ptr<Faults> Faults::InFile(const std::string& path) {
  // A new file is all zeros, which are the defaults.
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  void* const memory =
      ftruncate(file, sizeof(Faults)) != 0
          ? MAP_FAILED
          : mmap(nullptr, sizeof(Faults), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), path);
  close(file);
  return {static_cast<Faults*>(memory), [](Faults* faults) { munmap(faults, sizeof(Faults)); }};
}

std::unique_ptr<core::Device> NewFaultyDevice(Faults& faults) {
  return std::make_unique<FaultyDevice>(faults);
}

}  // namespace linalgd::test
