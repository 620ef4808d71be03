// Any sequence of ops, chunks, closes and device faults, in two sessions of one tenant. Each input
// is played twice, on memory that was left in different states. The answers must be the same, so
// none shows what an earlier user wrote, and in the end all memory must be free.

#include <google/protobuf/text_format.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "proto/convert.h"
#include "server/session/session.h"
#include "tests/fuzz/message_maker.h"
#include "tests/server/support/faulty_device.h"

namespace linalgd::test {
namespace {

constexpr uint64_t kLastHandle = 10;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "not true: %s\n", what);
  std::abort();
}

// What each session starts with.
const v1::RunRequest& Furniture() {
  static const v1::RunRequest request = [] {
    v1::RunRequest parsed;
    Require(google::protobuf::TextFormat::ParseFromString(R"(
        ops { copy { source { tensor { shape: [3, 3] values: [4, 1, 0, 1, 5, 2, 0, 2, 6] } }
                     output { new_handle: 1 } } }
        ops { factorize { method: METHOD_LU a { view { handle: 1 } } new_handle: 2 } }
        ops { factorize { method: METHOD_CHOLESKY a { view { handle: 1 } } new_handle: 3 } }
        ops { factorize { method: METHOD_QR new_handle: 4
                          a { view { handle: 1 layout { shape: [3, 2] } } } } }
        ops { create_buffer { shape: [2, 3, 3] new_handle: 5 } }
        ops { create_buffer { dtype: DATA_TYPE_F32 shape: 40 new_handle: 6 } }
        ops { copy { source { tensor { dtype: DATA_TYPE_I64 shape: 3 int_values: [2, -3, 2] } }
                     output { new_handle: 7 } } }
        ops { copy { source { tensor { dtype: DATA_TYPE_BOOL shape: 3 data: "\001\000\377" } }
                     output { new_handle: 8 } } }
        ops { copy { source { view { handle: 1 } } dtype: DATA_TYPE_C64 output { new_handle: 9 } } }
        ops { factorize { method: METHOD_SVD a { view { handle: 1 } } new_handle: 10 } })",
                                                          &parsed),
            "the first ops parse");
    return parsed;
  }();
  return request;
}

// The whole of one op stream: its first request, and the responses to that.
class Recorder final : public server::Session::Peer {
 public:
  explicit Recorder(std::string& answers) : answers_(answers) {}

  bool Receive(v1::StreamOpsRequest& /*request*/) override { return false; }
  bool Send(const v1::StreamOpsResponse& response) override {
    accepted = response.accepted_sequence();
    return response.AppendToString(&answers_);
  }
  bool HasLeft() override { return false; }
  void Disconnect() override {}

  uint64_t accepted = 0;

 private:
  std::string& answers_;
};

class Player {
 public:
  Player(absl::Span<const uint8_t> input, uint8_t litter) : maker_(input, kLastHandle) {
    faults_.litter = litter;
  }

  std::string Play() {
    while (!maker_.empty()) Step();
    for (Seat& seat : seats_) Close(seat);
    for (const auto& [name, number] : catalog_.List()) Record(catalog_.Unpublish(name));
    Require(quota_->used() == 0 && faults_.live_bytes == 0, "all memory is free");
    return answers_;
  }

 private:
  struct Seat {
    std::unique_ptr<server::Session> session;
    uint64_t accepted = 0;
  };

  void Record(const absl::Status& status) { answers_ += status.ToString(); }

  void Run(Seat& seat, const v1::RunRequest& request) {
    const server::Session::Answer answer = seat.session->Run(request, [] { return false; });
    answer.response.AppendToString(&answers_);
    if (answer.error) answer.error->AppendToString(&answers_);
  }

  static void Close(Seat& seat) {
    if (seat.session) seat.session->Close(absl::NotFoundError("closed"));
    seat = {};
  }

  void Step() {
    const uint8_t choice = maker_.Byte();
    Seat& seat = seats_[choice / 128];
    if (!seat.session) {
      auto stream = device_->NewStream({quota_});
      if (!stream.ok()) return;
      seat.session =
          std::make_unique<server::Session>(*device_, *std::move(stream), catalog_, meter_);
      Run(seat, Furniture());
    }
    switch (choice % 16) {
      case 15:
        return Close(seat);
      case 14:
        faults_.fail_at = faults_.calls + 1 + maker_.Byte() % 32;
        return;
      case 13:
      case 12:
        return MoveChunk(seat, choice % 2 == 0);
      case 11:
      case 10:
        return StreamBatch(seat);
      default: {
        v1::RunRequest request;
        if (choice % 16 == 9) request.set_request_id(std::to_string(maker_.Byte() % 2));
        maker_.Fill(*request.add_ops());
        return Run(seat, request);
      }
    }
  }

  void MoveChunk(Seat& seat, bool write) {
    v1::ReadRequest range;
    maker_.Fill(range);
    std::string chunk(maker_.Byte(), 'x');
    Record(
        write ? seat.session->Write(range.transfer_id(), range.offset_bytes(), wire::AsBytes(chunk))
              : seat.session->Read(range.transfer_id(), range.offset_bytes(),
                                   wire::AsWritableBytes(chunk)));
    answers_ += chunk;
  }

  void StreamBatch(Seat& seat) {
    v1::StreamOpsRequest request;
    maker_.Fill(request);
    request.set_first_sequence(request.first_sequence() + seat.accepted + 1);
    Recorder peer(answers_);
    Record(seat.session->Serve(peer, request));
    seat.accepted = std::max(seat.accepted, peer.accepted);
  }

  MessageMaker maker_;
  Faults faults_;
  const std::unique_ptr<core::Device> device_ = NewFaultyDevice(faults_);
  const std::shared_ptr<core::Quota> quota_ = std::make_shared<core::Quota>("the limit", 1 << 18);
  server::Meter meter_;
  server::Catalog catalog_;
  std::array<Seat, 2> seats_;
  std::string answers_;
};

}  // namespace
}  // namespace linalgd::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using linalgd::test::Player;
  linalgd::test::Require(Player({data, size}, 0).Play() == Player({data, size}, 0xff).Play(),
                         "no answer depends on what the memory held");
  return 0;
}
