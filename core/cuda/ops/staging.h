// Transfers between pageable host memory and a GPU, through pinned buffers that all streams share.
#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/cuda/runtime/queue.h"

namespace linalgd::core {

// A buffer is taken until its copy has run, so a copy queued behind a long kernel holds it for
// long. Only the small buffers are used like that, and nobody waits for one. A transfer through the
// large ones first waits for its own stream, so they always come free within a copy's time.
//
// Thread-safe.
class Staging {
 public:
  // Pins all its memory now, on the current GPU's behalf, since pinning stalls every stream.
  static absl::StatusOr<std::unique_ptr<Staging>> Create();
  ~Staging();

  // As those of Stream.
  absl::Status Upload(const Queue& queue, absl::Span<const std::byte> source,
                      std::byte* destination);
  absl::Status Download(const Queue& queue, const std::byte* source,
                        absl::Span<std::byte> destination);

 private:
  class BufferPool;

  Staging();

  std::unique_ptr<BufferPool> small_;
  std::unique_ptr<BufferPool> large_;
};

}  // namespace linalgd::core
