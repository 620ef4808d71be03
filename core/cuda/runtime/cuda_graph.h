// CUDA graphs, and what the rest of the back end has to know of a capture.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace linalgd::core {

// Work that one launch queues. For one thread at a time, on which its GPU is current.
class CudaGraph {
 public:
  // In all graphs of the process. A node takes up to a few KiB of device memory outside the quotas.
  static constexpr int64_t kMostNodes = 1 << 16;
  // Under capture cuBLAS does not use its handle's workspace, but has the graph allocate one, of up
  // to 32 MiB. Such a graph counts as this many more nodes.
  static constexpr int64_t kNodesOfAWorkspace = kMostNodes / 16;

  // Takes what `work` queues from this thread, without running it. Meanwhile Queue::Enter gives a
  // stream that nobody else knows, so other threads' work and frees stay out of the graph.
  //
  // ABORTED, without a call of `work`, while another capture runs, captures are held off, or the
  // graphs have their most nodes.
  static absl::StatusOr<std::unique_ptr<CudaGraph>> Capture(absl::FunctionRef<absl::Status()> work);
  // Its launches may still be queued.
  ~CudaGraph();

  absl::Status Launch(cudaStream_t queue) const;

  // The stream that this thread captures, or null.
  static cudaStream_t CapturedStream();
  // During a capture: keeps `owner` alive for as long as the graph.
  static void Keep(std::shared_ptr<const void> owner);
  // Fails during this thread's capture, in which `action` is impossible.
  static absl::Status RefuseInCapture(const char* action);

  // A wait for the whole GPU fails while any of its streams is captured, and spoils that capture.
  // So whatever may make one goes between these two calls. The first waits for a running capture.
  static void HoldOffCaptures();
  static void AllowCaptures();

 private:
  CudaGraph() = default;

  absl::Status Instantiate(cudaGraph_t captured);

  cudaGraphExec_t executable_ = nullptr;
  int64_t nodes_ = 0;
  bool allocates_ = false;
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace linalgd::core
