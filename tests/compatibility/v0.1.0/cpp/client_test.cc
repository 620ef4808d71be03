// Every public class and function of the C++ client.

#include "linalgd/client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace {

using linalgd::Array;
using linalgd::ArrayView;
using linalgd::DType;
using linalgd::Factorization;
using linalgd::HostArray;
using linalgd::MapKind;
using linalgd::Method;
using linalgd::Part;
using linalgd::ReduceKind;
using linalgd::Session;
using linalgd::Shape;
using Doubles = std::vector<double>;

template <typename View>
Doubles Values(const absl::StatusOr<View>& view) {
  return view.value().Read().value().ToDoubles();
}
Doubles Values(const ArrayView& view) { return view.Read().value().ToDoubles(); }

auto Near(const Doubles& expected) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(1e-13), expected);
}

class ClientTest : public testing::Test {
 protected:
  Array Upload(const Shape& shape, const Doubles& values) {
    return session.AsArray(HostArray::FromValues(shape, values).value()).value();
  }

  Session session = Session::Local({"--device", "cpu"}, linalgd::ConnectOptions{}).value();
};

TEST_F(ClientTest, CreatesAndWritesArrays) {
  const Array x = session.Zeros({2, 2}).value();
  EXPECT_EQ(x.dtype(), DType::kF64);
  EXPECT_EQ(x.shape(), Shape({2, 2}));
  EXPECT_EQ(session.Zeros({1}, DType::kU8)->dtype(), DType::kU8);
  EXPECT_EQ(Values(session.Full({2}, -7, DType::kI16)), Doubles({-7, -7}));
  EXPECT_EQ(Values(session.Eye(2, DType::kF32)), Doubles({1, 0, 0, 1}));
  ASSERT_TRUE(x.Fill(1.5).ok() && x.Scal(3).ok());
  ASSERT_TRUE(x.Index(0, 1)->Assign(session.Full({}, 2).value()).ok());
  EXPECT_EQ(Values(x.Copy()), Doubles({4.5, 4.5, 2, 2}));
  EXPECT_EQ(Values(x.Copy(DType::kI32)), Doubles({4, 4, 2, 2}));
  ASSERT_TRUE(x.Write(HostArray::FromValues<double>({2, 2}, {1, 2, 3, 4}).value()).ok());
  HostArray host = HostArray::Zeros(DType::kF64, {2, 2}).value();
  ASSERT_TRUE(x.ReadInto(host).ok());
  EXPECT_EQ(host.ToDoubles(), Doubles({1, 2, 3, 4}));
}

TEST_F(ClientTest, MakesViews) {
  const Array x = Upload({2, 3}, {0, 1, 2, 3, 4, 5});
  EXPECT_EQ(Values(x.Slice(1, 1, 2)), Doubles({1, 2, 4, 5}));
  EXPECT_EQ(Values(x.Slice(-1, 2, 2, -2)), Doubles({2, 0, 5, 3}));
  EXPECT_EQ(Values(x.Index(0, -1)), Doubles({3, 4, 5}));
  EXPECT_EQ(Values(x.Transpose()), Doubles({0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(Values(x.Diagonal()), Doubles({0, 4}));
  EXPECT_EQ(x.Reshape({3, 2})->shape(), Shape({3, 2}));
  EXPECT_EQ(Values(x.Strided({.offset = 1, .shape = {2}, .strides = {4}})), Doubles({1, 5}));
  EXPECT_TRUE(absl::IsOutOfRange(x.Index(0, 2).status()));
}

TEST_F(ClientTest, Computes) {
  const Array a = Upload({1}, {4});
  const Array b = Upload({1}, {2});
  using enum MapKind;
  const std::pair<MapKind, double> binary[] = {{kAdd, 6},    {kSubtract, 2}, {kMultiply, 8},
                                               {kDivide, 2}, {kMinimum, 2},  {kMaximum, 4},
                                               {kPower, 16}};
  for (const auto& [kind, expected] : binary)
    EXPECT_THAT(Values(linalgd::Map(kind, a, b)), Near({expected}));
  const std::pair<MapKind, double> unary[] = {
      {kNegate, -4}, {kAbs, 4}, {kSqrt, 2}, {kExp, std::exp(4.0)}, {kLog, std::log(4.0)}};
  for (const auto& [kind, expected] : unary)
    EXPECT_THAT(Values(linalgd::Map(kind, a)), Near({expected}));
  ASSERT_TRUE(linalgd::MapInto(a, kAdd, a, b).ok() && linalgd::MapInto(a, kNegate, a).ok());
  EXPECT_EQ(Values(a), Doubles({-6}));

  const Array x = Upload({2, 2}, {1, 2, 2, 4});
  EXPECT_EQ(Values(linalgd::Matmul(x, x)), Doubles({5, 10, 10, 20}));
  EXPECT_EQ(Values(x.Mean()), Doubles({2.25}));
  EXPECT_EQ(Values(x.Mean(0)), Doubles({1.5, 3}));
  EXPECT_EQ(Values(x.Reduce(ReduceKind::kSum, -1)), Doubles({3, 6}));
  EXPECT_EQ(Values(x.Reduce(ReduceKind::kMean)), Doubles({2.25}));
  EXPECT_EQ(Values(x.Reduce(ReduceKind::kMin)), Doubles({1}));
  EXPECT_EQ(Values(x.Reduce(ReduceKind::kMax)), Doubles({4}));
  EXPECT_THAT(Values(x.Reduce(ReduceKind::kNorm)), Near({5}));
}

TEST_F(ClientTest, Factorizes) {
  const Array a = Upload({2, 2}, {4, 2, 2, 5});
  const Array b = Upload({2}, {8, 12});
  for (const Method method : {Method::kLu, Method::kCholesky, Method::kQr}) {
    const Factorization f = session.Factorize(a, method).value();
    EXPECT_TRUE(f.method() == method && f.dtype() == a.dtype() && f.shape() == a.shape());
    EXPECT_EQ(f.Info().value(), std::vector<int32_t>{0});
    EXPECT_THAT(Values(f.Solve(b)), Near({1, 2}));
    EXPECT_GT(Values(f.Rcond())[0], 0.2);
  }
  const Factorization lu = session.Factorize(a, Method::kLu).value();
  EXPECT_THAT(Values(lu.Extract(Part::kL)), Near({1, 0, 0.5, 1}));
  EXPECT_THAT(Values(lu.Extract(Part::kU)), Near({4, 2, 0, 4}));
  EXPECT_EQ(Values(lu.Extract(Part::kP)), Doubles({0, 1}));
  const linalgd::SolveOptions options = {
      .vectors = true, .transpose = true, .factor = Part::kU, .allow_failed = false};
  EXPECT_THAT(Values(lu.Solve(b, options)), Near({2, 2}));
  const Factorization::SignAndLog determinant = lu.Logdet().value();
  EXPECT_EQ(Values(determinant.sign), Doubles({1}));
  EXPECT_THAT(Values(determinant.log), Near({std::log(16.0)}));
  const Factorization qr =
      session.Factorize(a, Method::kQr, linalgd::FactorizeOptions{.tolerance = 1e-9}).value();
  EXPECT_THAT(Values(linalgd::Matmul(qr.Extract(Part::kQ).value(), qr.Extract(Part::kR).value())),
              Near({4, 2, 2, 5}));
}

TEST_F(ClientTest, ReportsAFailedMatrixAtTheNextWait) {
  const Array a = Upload({1, 1}, {-1});
  const Factorization f = session.Factorize(a, Method::kCholesky).value();
  EXPECT_TRUE(f.Solve(a).ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(session.Synchronize()));
  EXPECT_THAT(Values(f.Extract(Part::kL, true)), Near({NAN}));
  EXPECT_THAT(Values(f.Logdet(true)->log), Near({NAN}));
}

TEST_F(ClientTest, PublishesAndAttaches) {
  const Array a = Upload({1, 1}, {4});
  const Factorization f = session.Factorize(a, Method::kLu).value();
  const std::map<std::string, linalgd::Publishable> objects = {{"a", a}, {"f", &f}};
  const linalgd::Attachment model =
      session.Attach("model", [&](Session& s) { return s.Publish("model", objects).status(); })
          .value();
  EXPECT_EQ(Values(model.factorizations.at("f").Solve(model.arrays.at("a"))), Doubles({1}));
  const linalgd::PublishedName listed = session.ListPublished().value().at(0);
  EXPECT_TRUE(listed.name == "model" && listed.generation == model.generation);
  EXPECT_TRUE(session.Unpublish("model").ok());
  EXPECT_TRUE(absl::IsNotFound(session.Attach("model").status()));
}

TEST_F(ClientTest, TakesStructsAndVariantsApart) {
  const Factorization f = session.Factorize(Upload({1, 1}, {4}), Method::kLu).value();
  struct IsArray {
    bool operator()(const linalgd::ArrayView& /*view*/) const { return true; }
    bool operator()(const Factorization* /*f*/) const { return false; }
  };
  EXPECT_FALSE(std::visit(IsArray(), linalgd::Publishable(&f)));

  const uint64_t published = session.Publish("parts", {{"f", &f}}).value();
  auto [generation, arrays, factorizations] = session.Attach("parts").value();
  const Factorization moved = std::move(factorizations.at("f"));
  EXPECT_TRUE(generation == published && arrays.empty());
  const auto& [method, input] = linalgd::FactorizationType{moved.method(), {moved.dtype(), {1, 1}}};
  EXPECT_TRUE(method == Method::kLu && input.dtype == linalgd::DType::kF64);
  const auto [name, listed] = session.ListPublished().value().at(0);
  EXPECT_TRUE(name == "parts" && listed == published);

  linalgd::SolveOptions solve;
  auto& [vectors, transpose, factor, allow_failed] = solve;
  transpose = true;
  EXPECT_TRUE(solve.transpose && !vectors && !factor && !allow_failed);
  const auto [tolerance] = linalgd::FactorizeOptions{.tolerance = 0.5};
  EXPECT_EQ(tolerance, 0.5);
  const auto [number, tenant, peer, bytes, age, device] = linalgd::SessionSummary{.device = "cpu"};
  EXPECT_EQ(device, "cpu");
  const auto [address, token, tls, id, replica, lease, connections, on_progress] =
      linalgd::ConnectOptions();
  EXPECT_EQ(connections, 8);
}

TEST(ServerTest, TakesEveryOptionAndAnswersAnAdmin) {
  const std::unique_ptr<linalgd::LocalServer> server =
      linalgd::LocalServer::Start({"--device", "cpu", "--replica", "one"}).value();
  EXPECT_GT(server->pid(), 0);
  int64_t left = -1;
  const linalgd::ConnectOptions options = {
      .address = server->address(),
      .token = "",
      .tls = linalgd::TlsOptions{.enabled = false, .ca_file = "", .cert_file = "", .key_file = ""},
      .device = "cpu",
      .replica = "one",
      .lease = std::chrono::seconds(20),
      .max_connections = 2,
      .on_progress = [&](int64_t done, int64_t total) { left = total - done; }};
  {
    Session first = Session::Connect(options).value();
    Session session = std::move(first);
    EXPECT_TRUE(session.device_id() == "cpu" && session.replica() == "one");
    Doubles large(1 << 20);
    std::iota(large.begin(), large.end(), 0);
    const Array x = session.AsArray(HostArray::FromValues({1 << 20}, large).value()).value();
    EXPECT_TRUE(Values(x) == large);
    EXPECT_EQ(left, 0);

    const linalgd::ServerStatus status = linalgd::GetServerStatus(options).value();
    EXPECT_TRUE(!status.version.empty() && status.replica == "one" && status.sessions == 1);
    EXPECT_EQ(status.memory_used_bytes, 8 << 20);
    EXPECT_GT(status.waiting_seconds + status.computing_seconds, 0);
    const linalgd::DeviceStatus& device = status.devices.at(0);
    EXPECT_TRUE(device.id == "cpu" && device.name == session.device_name());
    EXPECT_TRUE(device.sessions == 1 && device.memory_used_bytes == 8 << 20);
    EXPECT_EQ(device.memory_limit_bytes, status.memory_limit_bytes);

    const linalgd::SessionSummary listed = linalgd::ListSessions(options).value().at(0);
    EXPECT_TRUE(listed.tenant == "*" && listed.device == "cpu" && !listed.peer.empty());
    EXPECT_EQ(listed.memory_used_bytes, 8 << 20);
    EXPECT_LT(listed.age, std::chrono::hours(1));
    EXPECT_TRUE(linalgd::EvictSession(listed.number, options).ok());
    EXPECT_TRUE(absl::IsNotFound(session.Synchronize()));
  }
  EXPECT_TRUE(server->Stop().ok());
}

}  // namespace
