#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "linalgd/v1/ops.pb.h"

namespace linalgd::server {

// Where the server reports its work. By itself it keeps only the two times that GetStatus reports.
// Thread-safe, and does not throw.
class Meter {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  enum class Direction { kUpload, kDownload };

  virtual ~Meter() = default;

  // `method` is one of the service's, such as "Solve".
  virtual void CountCall(std::string_view /*method*/, absl::StatusCode /*code*/, Seconds /*time*/) {
  }
  // `time` is how long the op held up its session. Its work on a GPU may go on after that.
  virtual void CountOp(v1::Op::KindCase /*kind*/, absl::StatusCode /*code*/, Seconds /*time*/) {}
  virtual void CountBytes(Direction /*direction*/, int64_t /*size*/) {}

  void CountTurn(Seconds waiting, Seconds computing) {
    waiting_seconds_ += waiting.count();
    computing_seconds_ += computing.count();
  }
  double waiting_seconds() const { return waiting_seconds_; }
  double computing_seconds() const { return computing_seconds_; }

 private:
  std::atomic<double> waiting_seconds_ = 0;
  std::atomic<double> computing_seconds_ = 0;
};

}  // namespace linalgd::server
