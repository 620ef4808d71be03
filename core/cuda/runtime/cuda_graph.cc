#include "core/cuda/runtime/cuda_graph.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/cuda/runtime/cuda_status.h"
#include "core/cuda/runtime/queue.h"
#include "core/sync/mutex.h"

namespace linalgd::core {
namespace {

using OwnedGraph = std::unique_ptr<CUgraph_st, Destroyer<cudaGraphDestroy>>;

// One capture, or any number of threads that hold captures off. A capture never waits.
class CaptureLock {
 public:
  // Never destroyed, since kernels may be unloaded after main().
  static CaptureLock& Get() {
    static auto* const lock = new CaptureLock();
    return *lock;
  }

  bool TryStartCapture() {
    const MutexLock lock(mutex_);
    return holders_ == 0 && !std::exchange(capturing_, true);
  }
  void EndCapture() {
    const MutexLock lock(mutex_);
    capturing_ = false;
    ended_.NotifyAll();
  }
  void HoldOff() {
    const MutexLock lock(mutex_);
    ++holders_;
    while (capturing_) ended_.Wait(mutex_);
  }
  void Allow() {
    const MutexLock lock(mutex_);
    --holders_;
  }

 private:
  Mutex mutex_;
  ConditionVariable ended_;
  bool capturing_ ABSL_GUARDED_BY(mutex_) = false;
  int holders_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Only a capture raises it, so it passes the limit by less than one graph.
std::atomic<int64_t> all_nodes = 0;

thread_local cudaStream_t captured_stream = nullptr;
thread_local CudaGraph* captured_graph = nullptr;

}  // namespace

absl::StatusOr<std::unique_ptr<CudaGraph>> CudaGraph::Capture(
    absl::FunctionRef<absl::Status()> work) {
  // Before the lock, since unloading the kernels that it keeps waits for that.
  std::unique_ptr<CudaGraph> graph(new CudaGraph());
  if (all_nodes >= kMostNodes || !CaptureLock::Get().TryStartCapture()) {
    return absl::AbortedError("no graph can be captured now");
  }
  const absl::Cleanup unlock = [] { CaptureLock::Get().EndCapture(); };
  LINALGD_ASSIGN_OR_RETURN(const OwnedStream stream, NewCudaStream(/*high_priority=*/true));
  // This mode forbids no call to any thread. This one still queries events, to lease a handle.
  LINALGD_RETURN_IF_CUDA_ERROR(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed));
  OwnedGraph captured;
  cudaError_t ended = cudaSuccess;
  {
    captured_stream = stream.get();
    captured_graph = graph.get();
    const absl::Cleanup end = [&] {
      captured_stream = nullptr;
      captured_graph = nullptr;
      cudaGraph_t result = nullptr;
      ended = cudaStreamEndCapture(stream.get(), &result);
      captured.reset(result);
      if (ended != cudaSuccess) cudaGetLastError();
    };
    LINALGD_RETURN_IF_ERROR(work());
  }
  LINALGD_RETURN_IF_ERROR(CudaStatus(ended, "capturing a graph"));
  LINALGD_RETURN_IF_ERROR(graph->Instantiate(captured.get()));
  return graph;
}

absl::Status CudaGraph::Instantiate(cudaGraph_t captured) {
  size_t count = 0;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaGraphGetNodes(captured, nullptr, &count));
  std::vector<cudaGraphNode_t> nodes(count);
  if (count > 0) LINALGD_RETURN_IF_CUDA_ERROR(cudaGraphGetNodes(captured, nodes.data(), &count));
  for (cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type = {};
    LINALGD_RETURN_IF_CUDA_ERROR(cudaGraphNodeGetType(node, &type));
    allocates_ = allocates_ || type == cudaGraphNodeTypeMemAlloc;
  }
  LINALGD_RETURN_IF_CUDA_ERROR(cudaGraphInstantiate(&executable_, captured));
  nodes_ = static_cast<int64_t>(count) + (allocates_ ? kNodesOfAWorkspace : 0);
  all_nodes += nodes_;
  return absl::OkStatus();
}

CudaGraph::~CudaGraph() {
  if (executable_ != nullptr) cudaGraphExecDestroy(executable_);
  if (int ordinal = 0; allocates_ && cudaGetDevice(&ordinal) == cudaSuccess) {
    cudaDeviceGraphMemTrim(ordinal);
  }
  all_nodes -= nodes_;
}

absl::Status CudaGraph::Launch(cudaStream_t queue) const {
  return CudaStatus(cudaGraphLaunch(executable_, queue), "launching a graph");
}

cudaStream_t CudaGraph::CapturedStream() { return captured_stream; }

void CudaGraph::Keep(std::shared_ptr<const void> owner) {
  std::vector<std::shared_ptr<const void>>& kept = captured_graph->kept_;
  if (std::ranges::count(kept, owner) == 0) kept.push_back(std::move(owner));
}

absl::Status CudaGraph::RefuseInCapture(const char* action) {
  if (captured_stream == nullptr) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(action, " cannot be captured in a graph"));
}

void CudaGraph::HoldOffCaptures() { CaptureLock::Get().HoldOff(); }
void CudaGraph::AllowCaptures() { CaptureLock::Get().Allow(); }

}  // namespace linalgd::core
