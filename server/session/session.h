#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"
#include "core/sync/mutex.h"
#include "linalgd/v1/service.pb.h"
#include "server/objects/catalog.h"
#include "server/ops/executor.h"
#include "server/ops/transfer_window.h"
#include "server/session/turn_queue.h"
#include "server/telemetry/meter.h"

namespace linalgd::server {

// One caller's ordered queue of work. It has no thread: each call waits for its turn and then runs
// its own ops, so a client that sends faster than the device works is simply not read from.
//
// Thread-safe, and free of gRPC. A call that throws std::bad_alloc leaves the session in order: its
// retry or its resume runs no op twice, and misses no reply.
class Session {
 public:
  static constexpr int64_t kMaxWaitingCalls = 256;
  // One limit for the replies that are not acknowledged, and one for the answers kept by request
  // id.
  static constexpr size_t kMaxKeptBytes = 8 << 20;
  static constexpr size_t kMaxKeptAnswers = 256;
  static constexpr size_t kMaxRequestIdBytes = 128;

  // The results of a Run, or why it stopped.
  struct Answer {
    v1::RunResponse response;
    std::optional<v1::Error> error;
  };

  // The other end of an op stream.
  class Peer {
   public:
    virtual ~Peer() = default;
    // Each returns false once the stream is over.
    virtual bool Receive(v1::StreamOpsRequest& request) = 0;
    virtual bool Send(const v1::StreamOpsResponse& response) = 0;
    // Whether the stream is known to be over. Cheap enough to ask before each op.
    virtual bool HasLeft() = 0;
    // Makes a blocked Receive or Send return. Called from another thread.
    virtual void Disconnect() = 0;
  };

  // `stream` is one of `device`. What the arguments refer to must live until Close returns.
  Session(core::Device& device, std::unique_ptr<core::Stream> stream, Catalog& catalog,
          Meter& meter, const std::optional<Sharing>& sharing = std::nullopt);

  // Runs the request's ops and waits for their work. Ops that have not started are dropped once
  // `abandoned` returns true.
  Answer Run(const v1::RunRequest& request, absl::FunctionRef<bool()> abandoned);

  // Serves an op stream, from its first `request` on, until it ends or a newer one takes its place.
  // Ops that have not started by then are left for a resume to send again.
  absl::Status Serve(Peer& peer, v1::StreamOpsRequest& request);
  bool has_streamed() const { return has_streamed_; }

  // Move a chunk of the open transfer. They wait for no turn.
  absl::Status Write(uint64_t transfer, int64_t offset, absl::Span<const std::byte> chunk);
  absl::Status Read(uint64_t transfer, int64_t offset, absl::Span<std::byte> chunk);

  // When the call that has the turn got it, or the end of time if none has.
  Meter::Clock::time_point busy_since() const { return busy_since_; }

  const DeviceTime& device_time() const { return *device_time_; }

  // Fails once Close has been called, with its reason.
  absl::Status CheckOpen() const { return closed_ ? why_closed_ : absl::OkStatus(); }

  // Drops the work that has not started, waits for the rest and frees everything. Pending and later
  // calls fail with `reason`. Call it once.
  void Close(const absl::Status& reason);

 private:
  struct KeptAnswer {
    std::string request_id;
    Answer answer;
  };

  // Runs `work` in its turn, unless `check` fails first.
  absl::Status WithTurn(absl::FunctionRef<absl::Status()> check,
                        absl::FunctionRef<absl::Status()> work);
  void RunOps(const v1::RunRequest& request, absl::FunctionRef<absl::Status()> check,
              Answer& answer);
  // Adds an answer to `answers_` that says that the host is out of memory, until KeepAnswer.
  void ReserveAnswer(const std::string& request_id);
  void KeepAnswer(Answer answer);

  // Runs one message of a stream. `resuming` marks the stream's first.
  absl::Status RunBatch(Peer& peer, const v1::StreamOpsRequest& request, bool resuming);
  // Runs the next op of the stream, and returns whether it has added to `replies_`.
  bool RunStreamed(const v1::Op& op);
  // Turns `unreported_` into a reply. `op` names the op in an error, and may be null.
  void KeepReply(const v1::Op* op);
  // Sends the last `count` of `replies_`.
  void SendReplies(Peer& peer, size_t count);
  void ForgetOldestReply();

  Meter& meter_;
  TurnQueue turns_;
  const std::shared_ptr<DeviceTime> device_time_;
  TransferWindow window_;
  std::atomic<bool> closed_ = false;
  absl::Status why_closed_;  // Set before `closed_`.
  std::atomic<bool> has_streamed_ = false;
  std::atomic<Meter::Clock::time_point> busy_since_ = Meter::Clock::time_point::max();

  Mutex peer_mutex_;  // Also held while another thread calls the peer.
  Peer* peer_ ABSL_GUARDED_BY(peer_mutex_) = nullptr;

  // Only the caller that has the turn in `turns_` may use the rest.
  std::unique_ptr<Executor> executor_;
  // Set while a Run has the turn. Fails once its ops are to be dropped.
  const absl::FunctionRef<absl::Status()>* check_run_ = nullptr;
  v1::Result scratch_;
  // The outcome of op `accepted_`, whose result is in `scratch_`, until it is in `replies_`.
  std::optional<absl::Status> unreported_;
  uint64_t accepted_ = 0;   // The number of the last op taken from the stream.
  uint64_t failed_ = 0;     // The op whose failure is not acknowledged, or 0.
  uint64_t forgotten_ = 0;  // The last op whose reply is no longer kept.
  std::deque<v1::Reply> replies_;
  size_t reply_bytes_ = 0;
  std::deque<KeptAnswer> answers_;
  size_t answer_bytes_ = 0;
};

}  // namespace linalgd::server
