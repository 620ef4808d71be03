#include <utility>

#include "client/src/access.h"
#include "core/array/status_macros.h"
#include "linalgd/client.h"
#include "proto/convert.h"

namespace linalgd {

using internal::Access;

absl::StatusOr<Session> Session::Connect(const ConnectOptions& options) {
  Session session;
  LINALGD_ASSIGN_OR_RETURN(session.pipeline_, internal::Pipeline::Open(options));
  return session;
}

absl::StatusOr<Session> Session::Local(const std::vector<std::string>& server_flags,
                                       ConnectOptions options) {
  LINALGD_ASSIGN_OR_RETURN(auto server, LocalServer::Start(server_flags, options.timeout));
  options.address = server->address();
  LINALGD_ASSIGN_OR_RETURN(Session session, Connect(options));
  session.local_server_ = std::move(server);
  return session;
}

Session& Session::operator=(Session&& other) noexcept {
  Session taken(std::move(other));
  std::swap(local_server_, taken.local_server_);
  std::swap(pipeline_, taken.pipeline_);
  return *this;
}

Session::~Session() { Close(); }

void Session::Close() {
  if (pipeline_) pipeline_->Close();
}

const std::string& Session::device_id() const { return pipeline_->device().id(); }
const std::string& Session::device_name() const { return pipeline_->device().name(); }
const std::string& Session::replica() const { return pipeline_->replica(); }

absl::StatusOr<Array> Session::AsArray(const HostArray& source) {
  if (std::ssize(source.bytes()) > Access::kMaxInlineBytes) {
    LINALGD_ASSIGN_OR_RETURN(Array array, Zeros(source.shape(), source.dtype()));
    LINALGD_RETURN_IF_ERROR(array.Write(source));
    return array;
  }
  return Access::Create(pipeline_, "copy", ArrayType{source.dtype(), source.shape()},
                        [&](v1::Op& op, uint64_t handle) {
                          internal::SetTensor(
                              source, *op.mutable_copy()->mutable_source()->mutable_tensor());
                          op.mutable_copy()->mutable_output()->set_new_handle(handle);
                        });
}

absl::StatusOr<Array> Session::Upload(const HostView& source) {
  LINALGD_ASSIGN_OR_RETURN(Array array, Zeros(source.shape, source.dtype));
  LINALGD_RETURN_IF_ERROR(array.WriteFrom(source));
  return array;
}

absl::StatusOr<Array> Session::Zeros(const Shape& shape, DType dtype) {
  LINALGD_RETURN_IF_ERROR(WithContext("create_buffer", CheckShape(shape)));
  const ArrayType type{dtype, shape};
  return Access::Create(pipeline_, "create_buffer", type, [&](v1::Op& op, uint64_t handle) {
    wire::SetType(type, *op.mutable_create_buffer());
    op.mutable_create_buffer()->set_new_handle(handle);
  });
}

absl::StatusOr<Array> Session::Full(const Shape& shape, const Scalar& value, DType dtype) {
  LINALGD_ASSIGN_OR_RETURN(Array array, Zeros(shape, dtype));
  LINALGD_RETURN_IF_ERROR(array.Fill(value));
  return array;
}

absl::StatusOr<Array> Session::Eye(int64_t order, DType dtype) {
  LINALGD_ASSIGN_OR_RETURN(Array array, Zeros({order, order}, dtype));
  LINALGD_RETURN_IF_ERROR(array.Diagonal()->Fill(1));
  return array;
}

absl::StatusOr<Array> Session::Random(Distribution distribution, const Shape& shape,
                                      const RandomOptions& options, DType dtype) {
  const ArrayType type{dtype, shape};
  LINALGD_RETURN_IF_ERROR(WithContext("random", CheckRandom(distribution, type, options).status()));
  return Access::Create(pipeline_, "random", type, [&](v1::Op& op, uint64_t handle) {
    v1::RandomOp& random = *op.mutable_random();
    random.set_distribution(wire::ToWire(distribution));
    random.set_dtype(wire::ToWire(dtype));
    random.mutable_shape()->Assign(shape.begin(), shape.end());
    random.set_seed(options.seed);
    random.set_position(options.position);
    if (options.low) wire::ToWire(*options.low, *random.mutable_low());
    if (options.high) wire::ToWire(*options.high, *random.mutable_high());
    random.mutable_output()->set_new_handle(handle);
  });
}

absl::StatusOr<Factorization> Session::Factorize(const ArrayView& a, Method method,
                                                 const FactorizeOptions& options) {
  absl::StatusOr<FactorizationType> type = FactorizeResult(method, Access::TypeOf(a), options);
  LINALGD_RETURN_IF_ERROR(WithContext("factorize", type.status()));
  LINALGD_RETURN_IF_ERROR(
      WithContext("factorize", Access::CheckSession("a", Access::PipelineOf(a), pipeline_)));
  uint64_t handle = 0;
  LINALGD_RETURN_IF_ERROR(Enqueue(pipeline_, [&](v1::Op& op) {
    v1::FactorizeOp& factorize = *op.mutable_factorize();
    Access::Describe(a, *factorize.mutable_a());
    factorize.set_method(wire::ToWire(method));
    factorize.set_new_handle(handle = pipeline_->NewHandle());
    if (options.tolerance) factorize.set_tolerance(*options.tolerance);
    factorize.set_values_only(options.values_only);
    factorize.set_from_triangle(options.from_triangle);
  }));
  return Access::AdoptFactorization(pipeline_, handle, *std::move(type));
}

absl::Status Session::Synchronize() {
  return Call(pipeline_, [](v1::Op& op) { op.mutable_synchronize(); }).status();
}

}  // namespace linalgd
