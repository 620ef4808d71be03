#include "server/rpc/transport.h"

#include <grpcpp/server_builder.h>

#include "proto/wire.h"

#ifdef LINALGD_GRPC_KEEPS_CONNECTION_WINDOW
// An older gRPC widens a connection's window beyond 64 KiB only through its estimate of the link,
// and has no setting that caps the estimate. It does export this hook, whose header it does not
// install.
// NOLINTBEGIN(readability-identifier-naming)
namespace grpc_core::chttp2 {
class TestOnlyTransportTargetWindowEstimatesMocker {
 public:
  virtual ~TestOnlyTransportTargetWindowEstimatesMocker() = default;
  virtual double ComputeNextTargetInitialWindowSizeFromPeriodicUpdate(double estimate) = 0;
};
extern TestOnlyTransportTargetWindowEstimatesMocker*
    g_test_only_transport_target_window_estimates_mocker;
}  // namespace grpc_core::chttp2
// NOLINTEND(readability-identifier-naming)
#endif

namespace linalgd::server {

void DropSilentPeers(grpc::ServerBuilder& builder) {
  constexpr int kAnswerMs = 20'000;
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, wire::kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kAnswerMs);
  // A current gRPC goes by this one instead, whose default is a minute.
  builder.AddChannelArgument("grpc.http2.ping_timeout_ms", kAnswerMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             wire::kKeepaliveMs / 2);
}

void FixWindows(grpc::ServerBuilder& builder) {
  constexpr int kWindowBytes = 8 << 20;
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kWindowBytes);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, wire::kMaxChunkBytes);
  // By its own estimate, gRPC widens a call's window until it buffers hundreds of MiB of an upload.
#ifdef LINALGD_GRPC_KEEPS_CONNECTION_WINDOW
  struct FixedEstimate final : grpc_core::chttp2::TestOnlyTransportTargetWindowEstimatesMocker {
    double ComputeNextTargetInitialWindowSizeFromPeriodicUpdate(double /*estimate*/) override {
      return kWindowBytes;
    }
  };
  // Never destroyed, since gRPC's threads outlive main().
  static auto* const estimate = new FixedEstimate;
  grpc_core::chttp2::g_test_only_transport_target_window_estimates_mocker = estimate;
#else
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
#endif
}

}  // namespace linalgd::server
