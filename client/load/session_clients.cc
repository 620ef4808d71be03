#include "client/load/session_clients.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <future>
#include <random>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/load/bare_grpc.h"
#include "client/load/problems.h"
#include "core/array/status_macros.h"

namespace linalgd::load {
namespace {

using NewClient = absl::StatusOr<std::unique_ptr<Client>>;
using SharedSession = std::shared_ptr<Session>;
using SharedSystems = std::shared_ptr<const Systems>;

// Wraps the client for one kind of request. Counts its requests, and keeps its session open.
class CountingClient final : public Client {
 public:
  CountingClient(SharedSession session, std::unique_ptr<Client> client, int64_t& total)
      : session_(std::move(session)), client_(std::move(client)), total_(total) {}
  ~CountingClient() override { total_ += made_; }

  absl::Status Request() override {
    ++made_;
    return client_->Request();
  }
  absl::Status Verify() override { return client_->Verify(); }

 private:
  SharedSession session_;
  std::unique_ptr<Client> client_;
  int64_t& total_;
  int64_t made_ = 0;
};

absl::StatusOr<double> ReadNumber(const ArrayView& view) {
  LINALGD_ASSIGN_OR_RETURN(const HostArray number, view.Read());
  return number.values<double>().front();
}

class RoundTrip final : public Client {
 public:
  explicit RoundTrip(Array ramp) : ramp_(std::move(ramp)) {}

  absl::Status Request() override {
    offset_ = (offset_ + 1) % Ramp::kOffsets;
    LINALGD_ASSIGN_OR_RETURN(const ArrayView x, ramp_.Slice(0, offset_, Ramp::kLength));
    LINALGD_ASSIGN_OR_RETURN(const Array remote, x.Mean());
    LINALGD_ASSIGN_OR_RETURN(const double mean, ReadNumber(remote));
    return Ramp::CheckMean(offset_, mean);
  }

 private:
  Array ramp_;
  int64_t offset_ = 0;
};

// A fill and then multiplications, so that an op that is lost or repeated changes the result.
class Pipelined final : public Client {
 public:
  static constexpr int64_t kLength = 256;

  Pipelined(Array x, int64_t depth) : x_(std::move(x)), depth_(depth) {}

  absl::Status Request() override {
    constexpr double kAlpha = 1 + 1.0 / (1 << 20);
    double expected = ++requests_;
    LINALGD_RETURN_IF_ERROR(x_.Fill(expected));
    for (int64_t op = 1; op < depth_; ++op) {
      LINALGD_RETURN_IF_ERROR(x_.Scal(kAlpha));
      expected *= kAlpha;
    }
    LINALGD_ASSIGN_OR_RETURN(const double product, ReadNumber(*x_.Index(0, requests_ % kLength)));
    return CheckAnswer("the product", product, expected, 0);
  }

 private:
  Array x_;
  int64_t depth_;
  int64_t requests_ = 0;
};

// Comparing every byte would take as long as moving it. So each request gives a few bytes, spread
// over the array, a new value and looks for that at the other end, and Verify compares the rest.
class Transfer final : public Client {
 public:
  static NewClient Make(Session& session, const RequestSpec& spec) {
    LINALGD_ASSIGN_OR_RETURN(Array remote, session.Zeros({spec.bytes}, DType::kU8));
    LINALGD_RETURN_IF_ERROR(session.Synchronize());
    LINALGD_ASSIGN_OR_RETURN(HostArray host, HostArray::Zeros(DType::kU8, {spec.bytes}));
    const absl::Span<uint8_t> bytes = host.values<uint8_t>();
    for (size_t i = 0; i < bytes.size(); i += kMarkStep) {
      WritePattern(i, bytes.subspan(i, kMarkStep));
    }
    if (spec.kind == Kind::kDownload) {
      LINALGD_RETURN_IF_ERROR(remote.Write(host));
      std::fill(bytes.begin(), bytes.end(), 0);
    }
    return std::make_unique<Transfer>(std::move(remote), std::move(host), spec.kind);
  }

  Transfer(Array remote, HostArray host, Kind kind)
      : remote_(std::move(remote)), host_(std::move(host)), kind_(kind) {}

  absl::Status Request() override {
    const int64_t size = host_.shape()[0];
    LINALGD_ASSIGN_OR_RETURN(const ArrayView marks,
                             remote_.Slice(0, 0, 1 + (size - 1) / kMarkStep, kMarkStep));
    ++mark_;
    complete_ = false;
    if (kind_ == Kind::kUpload) {
      for (int64_t i = 0; i < size; i += kMarkStep) host_.values<uint8_t>()[i] = mark_;
      LINALGD_RETURN_IF_ERROR(remote_.Write(host_));
      LINALGD_ASSIGN_OR_RETURN(const HostArray arrived, marks.Read());
      LINALGD_RETURN_IF_ERROR(CheckMarks(arrived, 1));
    } else {
      LINALGD_RETURN_IF_ERROR(marks.Fill(int64_t{mark_}));
      LINALGD_RETURN_IF_ERROR(remote_.ReadInto(host_));
      LINALGD_RETURN_IF_ERROR(CheckMarks(host_, kMarkStep));
    }
    complete_ = true;
    return absl::OkStatus();
  }

  absl::Status Verify() override {
    // A request that failed has been counted, and may have left any bytes.
    if (!complete_) return absl::OkStatus();
    const absl::Span<uint8_t> bytes = host_.values<uint8_t>();
    if (kind_ == Kind::kUpload) {
      std::fill(bytes.begin(), bytes.end(), 0);
      LINALGD_RETURN_IF_ERROR(remote_.ReadInto(host_));
    }
    std::vector<uint8_t> expected;
    for (size_t i = 0; i < bytes.size(); i += kMarkStep) {
      expected.resize(std::min<size_t>(kMarkStep, bytes.size() - i));
      WritePattern(i, absl::MakeSpan(expected));
      expected[0] = mark_;
      if (std::memcmp(expected.data(), &bytes[i], expected.size()) == 0) continue;
      const auto [right, found] = std::mismatch(expected.begin(), expected.end(), &bytes[i]);
      return CheckAnswer(absl::StrCat("byte ", found - bytes.data()), *found, *right, 0);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int64_t kMarkStep = 256 << 10;

  // The bytes from `offset` on. No word repeats, so a chunk in the wrong place shows.
  static void WritePattern(uint64_t offset, absl::Span<uint8_t> bytes) {
    const auto word_at = [&](size_t i) { return (offset + i + 1) * 0x9e3779b97f4a7c15; };
    const size_t whole = bytes.size() / sizeof(uint64_t) * sizeof(uint64_t);
    for (size_t i = 0; i < whole; i += sizeof(uint64_t)) {
      const uint64_t word = word_at(i);
      std::memcpy(bytes.data() + i, &word, sizeof(word));
    }
    const uint64_t last = word_at(whole);
    std::memcpy(bytes.data() + whole, &last, bytes.size() - whole);
  }

  absl::Status CheckMarks(const HostArray& array, size_t step) const {
    const absl::Span<const uint8_t> bytes = array.values<uint8_t>();
    for (size_t i = 0; i < bytes.size(); i += step) {
      LINALGD_RETURN_IF_ERROR(CheckAnswer("a marked byte", bytes[i], mark_, 0));
    }
    return absl::OkStatus();
  }

  Array remote_;
  HostArray host_;
  Kind kind_;
  uint8_t mark_ = 0;
  bool complete_ = false;
};

// Each request reads back the solution of another system. Verify reads all of them.
class Factorize final : public Client {
 public:
  Factorize(Session& session, const RequestSpec& spec, SharedSystems systems, Array a, Array b)
      : session_(session),
        spec_(spec),
        systems_(std::move(systems)),
        a_(std::move(a)),
        b_(std::move(b)) {}

  absl::Status Request() override {
    if (spec_.from_host) {
      LINALGD_RETURN_IF_ERROR(a_.Write(systems_->a));
      LINALGD_RETURN_IF_ERROR(b_.Write(systems_->b));
    }
    checked_ = (checked_ + 1) % spec_.count;
    return SolveAndCheck(checked_, 1);
  }

  absl::Status Verify() override {
    return spec_.count == 1 ? absl::OkStatus() : SolveAndCheck(0, spec_.count);
  }

 private:
  absl::Status SolveAndCheck(int64_t first, int64_t count) {
    LINALGD_ASSIGN_OR_RETURN(const Factorization factors, session_.Factorize(a_, spec_.method));
    LINALGD_ASSIGN_OR_RETURN(const Array remote, factors.Solve(b_));
    LINALGD_ASSIGN_OR_RETURN(const HostArray x, remote.Slice(0, first, count)->Read());
    return Systems::CheckSolutions(x, first);
  }

  Session& session_;
  RequestSpec spec_;
  SharedSystems systems_;
  Array a_;
  Array b_;
  int64_t checked_ = 0;
};

class Solve final : public Client {
 public:
  Solve(Session& session, HostArray b, Attachment model)
      : session_(session), b_(std::move(b)), model_(std::move(model)) {}

  absl::Status Request() override {
    scale_ = scale_ % 7 + 1;
    LINALGD_ASSIGN_OR_RETURN(const Array b, session_.AsArray(Scaled(b_, scale_)));
    LINALGD_ASSIGN_OR_RETURN(const Array remote, model_.factorizations.at("").Solve(b));
    LINALGD_ASSIGN_OR_RETURN(const HostArray x, remote.Read());
    return Systems::CheckSolutions(x, 0, scale_);
  }

 private:
  Session& session_;
  HostArray b_;
  Attachment model_;
  int scale_ = 0;
};

// Makes the clients for one kind of request, and holds what they share. Thread-safe once the first
// Make has returned.
class Factory {
 public:
  Factory(const RequestSpec& spec, const ConnectOptions& server) : spec_(spec), server_(server) {}
  Factory(const Factory&) = delete;
  Factory& operator=(const Factory&) = delete;
  // Sessions that have attached the factorization keep it.
  ~Factory() {
    if (publisher_) publisher_->Unpublish(name_).IgnoreError();
  }

  NewClient Make(const SharedSession& session) {
    if (!systems_ && (spec_.kind == Kind::kFactorize || spec_.kind == Kind::kSolve)) {
      LINALGD_ASSIGN_OR_RETURN(Systems systems,
                               Systems::Make(spec_.method, spec_.dtype, spec_.count, spec_.order));
      systems_ = std::make_shared<Systems>(std::move(systems));
    }
    switch (spec_.kind) {
      case Kind::kPipelined: {
        LINALGD_ASSIGN_OR_RETURN(Array x, session->Zeros({Pipelined::kLength}));
        return std::make_unique<Pipelined>(std::move(x), spec_.depth);
      }
      case Kind::kUpload:
      case Kind::kDownload:
        return Transfer::Make(*session, spec_);
      case Kind::kFactorize: {
        LINALGD_ASSIGN_OR_RETURN(Array a, session->AsArray(systems_->a));
        LINALGD_ASSIGN_OR_RETURN(Array b, session->AsArray(systems_->b));
        return std::make_unique<Factorize>(*session, spec_, systems_, std::move(a), std::move(b));
      }
      case Kind::kSolve: {
        if (!publisher_) LINALGD_RETURN_IF_ERROR(Publish(session));
        LINALGD_ASSIGN_OR_RETURN(Attachment model, session->Attach(name_));
        return std::make_unique<Solve>(*session, systems_->b, std::move(model));
      }
      case Kind::kRoundTrip: {
        LINALGD_ASSIGN_OR_RETURN(Array ramp, session->AsArray(Ramp::Values()));
        return std::make_unique<RoundTrip>(std::move(ramp));
      }
      case Kind::kUnary: {
        LINALGD_ASSIGN_OR_RETURN(Array ramp, session->AsArray(Ramp::Values()));
        LINALGD_RETURN_IF_ERROR(session->Synchronize());
        return ConnectUnaryClient(server_, std::move(ramp));
      }
      case Kind::kMix:  // Only its parts are requests.
        break;
    }
    std::abort();
  }

 private:
  absl::Status Publish(const SharedSession& session) {
    std::random_device random;
    name_ = absl::StrCat("linalg-load-", absl::Hex(random()), absl::Hex(random()));
    LINALGD_ASSIGN_OR_RETURN(const Array a, session->AsArray(systems_->a));
    LINALGD_ASSIGN_OR_RETURN(const Factorization factors, session->Factorize(a, spec_.method));
    publisher_ = session;
    return session->Publish(name_, {{"", &factors}}).status();
  }

  const RequestSpec& spec_;
  const ConnectOptions& server_;
  SharedSystems systems_;
  SharedSession publisher_;
  std::string name_;
};

// Calls `work` for each index from `first` to before `end`, on a thread for each core.
absl::Status ParallelFor(int first, int end, absl::FunctionRef<absl::Status(int)> work) {
  std::atomic<int> next = first;
  std::vector<std::future<absl::Status>> threads(std::max(std::thread::hardware_concurrency(), 1U));
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int i = next++; i < end; i = next++) LINALGD_RETURN_IF_ERROR(work(i));
      return absl::OkStatus();
    });
  }
  absl::Status status;
  for (auto& thread : threads) status.Update(thread.get());
  return status;
}

}  // namespace

absl::StatusOr<Clients> ConnectClients(const Workload& workload, int count,
                                       const ConnectOptions& server, Counts& made) {
  std::vector<SharedSession> sessions(count);
  std::vector<Clients> parts(count);
  std::vector<double> weights;
  for (const RequestSpec& spec : workload.requests) {
    weights.push_back(spec.weight);
    Factory factory(spec, server);
    int64_t& total = made[spec.kind];
    const auto set_up = [&](int i) {
      if (!sessions[i]) {
        LINALGD_ASSIGN_OR_RETURN(Session session, Session::Connect(server));
        sessions[i] = std::make_shared<Session>(std::move(session));
      }
      LINALGD_ASSIGN_OR_RETURN(auto client, factory.Make(sessions[i]));
      parts[i].push_back(std::make_unique<CountingClient>(sessions[i], std::move(client), total));
      return parts[i].back()->Request();
    };
    LINALGD_RETURN_IF_ERROR(set_up(0));
    LINALGD_RETURN_IF_ERROR(ParallelFor(1, count, set_up));
  }
  Clients clients;
  for (int i = 0; i < count; ++i) clients.push_back(Mix(std::move(parts[i]), weights, i));
  return clients;
}

}  // namespace linalgd::load
