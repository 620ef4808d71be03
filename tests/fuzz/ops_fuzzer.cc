// Any sequence of ops, programs, chunks, closes and device faults, in two sessions of one tenant.
// Each input is played twice, on memory that was left in different states. The answers must be the
// same, so none shows what an earlier user wrote, and in the end all memory must be free.

#include <google/protobuf/text_format.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "proto/convert.h"
#include "server/session/session.h"
#include "tests/fuzz/message_maker.h"
#include "tests/server/support/faulty_device.h"

namespace linalgd::test {
namespace {

constexpr uint64_t kLastHandle = 11;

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
        ops { factorize { method: METHOD_SVD a { view { handle: 1 } } new_handle: 10 } }
        ops { create_program {
                parameters { handle: 1 shape: 3 }
                ops { scal { x { handle: 1 } alpha: 2 } }
                ops { solve { factorization: 2 b { view { handle: 1 } } output { new_handle: 3 } } }
                results { handle: 3 } results { handle: 5 } new_handle: 11 } })",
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
    const auto names = catalog_.List();
    Require(names.ok(), "the names can be listed");
    for (const auto& [name, head] : *names) Record(catalog_.Unpublish(name));
    Require(quota_->used() == 0 && faults_.live_bytes == 0, "all memory is free");
    return answers_;
  }

 private:
  struct Seat {
    std::unique_ptr<server::Session> session;
    uint64_t accepted = 0;
  };

  void Record(const absl::Status& status) { answers_ += status.ToString(); }

  // Positions that the server picks would differ between the two plays.
  void FixRandomPositions(google::protobuf::RepeatedPtrField<v1::Op>& ops) {
    for (v1::Op& op : ops) {
      for (const v1::Op& recorded : op.create_program().ops()) {
        programs_draw_ = programs_draw_ || recorded.has_random();
      }
      if (programs_draw_ && op.has_call() && op.call().random_positions().empty()) {
        op.mutable_call()->add_random_positions(0);
      }
    }
  }

  // Gives nothing if an op failed.
  std::optional<v1::RunResponse> Run(Seat& seat, v1::RunRequest request) {
    FixRandomPositions(*request.mutable_ops());
    server::Session::Answer answer = seat.session->Run(request, [] { return false; });
    answer.response.AppendToString(&answers_);
    if (!answer.error) return std::move(answer.response);
    answer.error->AppendToString(&answers_);
    return std::nullopt;
  }

  // An op that may fuse with the one that made `last`, and gives the next handle as a result in its
  // place or beside it.
  void ExtendChain(v1::CreateProgramOp& program, uint64_t last) {
    const uint8_t choice = maker_.Byte();
    v1::Operand x;
    if (choice % 4 == 3) maker_.Fill(*x.mutable_view()->mutable_layout());
    x.mutable_view()->set_handle(last);
    v1::Output output;
    output.set_new_handle(std::max<uint64_t>(last, 1000) + 1);
    if (choice / 4 % 4 == 3) {
      v1::ReduceOp& reduce = *program.add_ops()->mutable_reduce();
      reduce.set_kind(static_cast<v1::ReduceKind>(1 + maker_.Byte() % v1::ReduceKind_MAX));
      reduce.set_axis(-1);
      *reduce.mutable_x() = x;
      *reduce.mutable_output() = output;
    } else {
      v1::MapOp& map = *program.add_ops()->mutable_map();
      map.set_kind(static_cast<v1::MapKind>(1 + maker_.Byte() % v1::MapKind_MAX));
      map.set_dtype(v1::DATA_TYPE_F64);
      *map.mutable_a() = x;
      if (IsBinary(wire::FromWire(map.kind()).value()))
        map.mutable_b()->mutable_view()->set_handle(1);
      *map.mutable_output() = output;
    }
    if (choice / 16 % 4 != 3) program.clear_results();
    program.add_results()->set_handle(output.new_handle());
  }

  // Few lists of ops are valid by chance. So this grows a program, keeps each op and each result
  // that the server takes, and calls it. Its parameter is like handle 1, and hides that.
  void GrowAndCallProgram(Seat& seat) {
    v1::RunRequest accepted;
    v1::Object& parameter = *accepted.add_ops()->mutable_create_program()->add_parameters();
    parameter.set_handle(1);
    wire::SetType({DType::kF64, {3, 3}}, parameter);
    v1::RunRequest request;
    v1::CallOp& call = *request.add_ops()->mutable_call();
    uint64_t chained = 1;
    for (int tries = maker_.Byte() % 16; tries >= 0; --tries) {
      v1::RunRequest longer = accepted;
      v1::CreateProgramOp& program = *longer.mutable_ops(0)->mutable_create_program();
      const int kind = maker_.Byte() % 8;
      if (kind < 4) {
        ExtendChain(program, chained);
      } else if (kind == 4) {
        maker_.Fill(*program.add_results());
      } else {
        maker_.Fill(*program.add_ops());
      }
      if (const std::optional<v1::RunResponse> response = Run(seat, longer)) {
        call.set_program(response->results(0).objects(0).handle());
        if (kind < 4) chained = program.results().rbegin()->handle();
        accepted = std::move(longer);
      }
    }
    v1::Operand& argument = *call.add_arguments()->mutable_array();
    argument.mutable_view()->set_handle(1);
    const uint8_t choice = maker_.Byte();
    if (choice % 2 == 1) maker_.Fill(argument);
    for (int i = 0; choice / 2 % 2 == 1 && i < accepted.ops(0).create_program().results_size();
         ++i) {
      maker_.Fill(*call.add_outputs());
    }
    if (choice / 4 % 4 == 1) {
      v1::PublishOp& publish = *request.add_ops()->mutable_publish();
      publish.set_name("a");
      publish.add_members()->set_program(call.program());
    }
    // Later calls replay.
    for (int calls = 1 + choice / 16 % 4; calls > 0; --calls) Run(seat, request);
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
      case 8:
      case 7:
        return GrowAndCallProgram(seat);
      default: {
        v1::RunRequest request;
        if (choice % 16 == 9) request.set_request_id(std::to_string(maker_.Byte() % 2));
        maker_.Fill(*request.add_ops());
        Run(seat, std::move(request));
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
    FixRandomPositions(*request.mutable_ops());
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
  bool programs_draw_ = false;
};

}  // namespace
}  // namespace linalgd::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using linalgd::test::Player;
  linalgd::test::Require(Player({data, size}, 0).Play() == Player({data, size}, 0xff).Play(),
                         "no answer depends on what the memory held");
  return 0;
}
