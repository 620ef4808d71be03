#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/src/pipeline.h"
#include "core/array/op_rules.h"
#include "linalgd/array.h"
#include "linalgd/factorization.h"
#include "linalgd/program.h"

namespace linalgd::internal {

// How the client's own files make the public objects and put them into messages.
struct Access {
  // An array up to this size travels inside an op or a reply.
  static constexpr int64_t kMaxInlineBytes = 1 << 20;

  static ArrayType TypeOf(const ArrayView& view) { return {view.dtype_, view.layout_.shape}; }
  static const std::shared_ptr<Pipeline>& PipelineOf(const ArrayView& view) {
    return view.pipeline_;
  }
  static const std::shared_ptr<Pipeline>& PipelineOf(const Factorization& f) { return f.pipeline_; }
  static const std::shared_ptr<Pipeline>& PipelineOf(const Program& program) {
    return program.pipeline_;
  }
  static const Layout& LayoutOf(const ArrayView& view) { return view.layout_; }
  static uint64_t HandleOf(const Factorization& f) { return f.handle_; }
  static uint64_t HandleOf(const Program& program) { return program.handle_; }

  // Refuses the argument `name` unless it is an object of `pipeline`, where its handle has meaning.
  static absl::Status CheckSession(const char* name, const std::shared_ptr<Pipeline>& own,
                                   const std::shared_ptr<Pipeline>& pipeline);
  static void Describe(const ArrayView& view, v1::View& message);
  static void Describe(const ArrayView& view, v1::Operand& message) {
    Describe(view, *message.mutable_view());
  }

  static Array AdoptArray(const std::shared_ptr<Pipeline>& pipeline, uint64_t handle,
                          const ArrayType& type);
  static Factorization AdoptFactorization(const std::shared_ptr<Pipeline>& pipeline,
                                          uint64_t handle, FactorizationType type);
  static Program AdoptProgram(const std::shared_ptr<Pipeline>& pipeline, uint64_t handle,
                              std::vector<ArrayType> results);

  // Queues the op `name` that `build` fills in, whose result of `type` goes to the handle it is
  // given.
  static absl::StatusOr<Array> Create(const std::shared_ptr<Pipeline>& pipeline, const char* name,
                                      const absl::StatusOr<ArrayType>& type,
                                      absl::FunctionRef<void(v1::Op&, uint64_t handle)> build);
};

// Refuses the argument `name` unless it is of the session of `other`.
inline absl::Status CheckSameSession(const char* name, const ArrayView& view,
                                     const ArrayView& other) {
  return Access::CheckSession(name, Access::PipelineOf(view), Access::PipelineOf(other));
}

// Queues the op that `build` fills in. A null `pipeline` is that of an object that was moved from.
absl::Status Enqueue(const std::shared_ptr<Pipeline>& pipeline, Pipeline::Build build);
absl::StatusOr<v1::Result> Call(const std::shared_ptr<Pipeline>& pipeline, Pipeline::Build build);

void SetTensor(const HostArray& array, v1::Tensor& tensor);

}  // namespace linalgd::internal
